// The search page. Each search is an entry in the tab's history, whose address has the filters. The entry also keeps
// the paste or the trace, which is in no address and not on the hub, so Back and Forward show what they showed.
import { onFiles, optionsOf, send } from "./files.js";
import { notice, post } from "./forms.js";

// Browsers limit what one entry of a tab's history may hold.
const MAX_KEPT_BYTES = 2 ** 20;

async function copy(address, control) {
  try {
    await navigator.clipboard.writeText(new URL(address, location.href).href);
    control.textContent = "Copied";
  } catch {
    control.textContent = "Copy it from the address bar"; // browsers keep the clipboard from plain HTTP
  }
}

function setUpSearch(form) {
  const found = form.querySelector("#found");
  const box = form.elements.q;
  let trace = null;
  let latest = null;

  // Of two values for one filter, the one that was just chosen comes last, and counts.
  const fieldsWith = (control) => [...optionsOf(form).filter(([name]) => name !== "name"), ...(control?.name ? [[control.name, control.value]] : [])];

  async function fetched(fields) {
    if (!trace) return (await post(form.action, new URLSearchParams([["q", ""], ...fields]), form)).text();
    const options = fields.filter(([name]) => !["q", "was_q", "saved", "read"].includes(name));
    return (await send(form, form.dataset.similar, options, trace)).responseText;
  }

  // Returns whether it is still the latest search, and succeeded.
  async function show(fields) {
    const reply = (latest = fetched(fields));
    found.ariaBusy = "true";
    found.querySelector(":scope > .notice")?.remove();
    if (trace) found.prepend(notice("info working", `Reading ${trace.name}`));
    const html = await reply.catch((error) => error);
    if (latest !== reply) return false;
    found.ariaBusy = null;
    if (html instanceof Error) {
      found.querySelector(":scope > .notice")?.remove();
      for (const tick of found.querySelectorAll("[type=checkbox]")) tick.checked = tick.defaultChecked;
      found.prepend(notice("error", html.message));
      return false;
    }
    found.innerHTML = html;
    if (box.value === (new Map(fields).get("q") ?? "")) box.value = form.elements.was_q.value; // its filters are ticked now
    form.querySelector("#announced").textContent = found.querySelector("#results").textContent;
    return true;
  }

  async function remember(how) {
    const bytes = trace && trace.size <= MAX_KEPT_BYTES && (await trace.arrayBuffer()); // a File does not outlive its page
    const address = new URL(found.querySelector("[data-address]").dataset.address, location.href);
    if (trace) address.searchParams.set("pasted", "1");
    const fields = [...fieldsWith(), ["page", address.searchParams.get("page") ?? "1"]];
    history[how]({ fields, name: trace?.name, bytes }, "", address);
  }

  async function search(control) {
    if (box.value) trace = null;
    if (!(await show(fieldsWith(control?.checked === false ? null : control)))) return;
    await remember("pushState");
    if (!control) return;
    const same = [...found.querySelectorAll("input")].find((other) => other.name === control.name && other.value === control.value);
    (same?.type === "hidden" || !same ? found.querySelector("#results") : same).focus();
  }

  async function restore({ fields, name, bytes }) {
    trace = bytes ? new File([bytes], name) : null;
    box.value = new Map(fields).get("q") ?? "";
    await show(name && !bytes ? [...fields, ["pasted", "1"]] : fields);
  }

  async function change(button) {
    const place = button.closest(".panel") ?? found;
    place.querySelector(":scope > .notice")?.remove();
    try {
      const body = new URLSearchParams(new FormData(form, button));
      body.set("q", form.elements.was_q.value); // what the results are for, whatever has been typed since
      const address = (await post(button.formAction, body, form)).headers.get("Location");
      if (button.name !== "link") return location.assign(address);
      box.value = "";
      if (!(await show([...new URL(address, location.href).searchParams]))) return;
      await remember("pushState");
      const link = found.querySelector("[data-copy-link]");
      link.focus();
      await copy(address, link);
    } catch (error) {
      place.prepend(notice("error", error.message));
    }
  }

  const isAgain = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (isAgain && history.state?.fields && new URLSearchParams(location.search).has("pasted")) restore(history.state);
  else if (found.querySelector("[data-address]") && !new URLSearchParams(location.search).has("pasted")) remember("replaceState");
  addEventListener("popstate", ({ state }) => (state?.fields ? restore(state) : location.reload()));

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter?.hasAttribute("formaction")) change(event.submitter);
    else search(event.submitter?.name ? event.submitter : null);
  });
  onFiles(form, ([file]) => {
    if (!file) return;
    [trace, box.value] = [file, ""];
    search();
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    search();
  });
  found.addEventListener("change", ({ target }) => {
    if (target.type === "date" && target.value && target.value < "2000") return; // the year is still being typed
    if (target.closest(".facets") || target.name === "every") search(target);
  });
  found.addEventListener("click", (event) => {
    if (!event.target.matches("[data-copy-link]")) return;
    event.preventDefault();
    copy(event.target.href, event.target);
  });
}

document.querySelectorAll("#search").forEach(setUpSearch);
