// Searching and uploading. A file is sent as the whole body, so that the hub can keep it in memory.
import { UNEXPLAINED, element, headers, notice } from "./forms.js";

// Browsers limit what one entry of a tab's history may hold.
const MAX_KEPT_BYTES = 2 ** 20;

function optionsOf(form) {
  return [...new FormData(form)].filter(([name, value]) => value && !["csrfmiddlewaretoken", "acting_for", "q"].includes(name));
}

function send(url, options, file, onProgress = () => {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  request.open("POST", `${url}?${new URLSearchParams(options)}`);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  for (const header of Object.entries(headers())) request.setRequestHeader(...header);
  request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  return new Promise((resolve, reject) => {
    request.onerror = () => reject(new Error("It could not be sent. If it is a folder, zip it first."));
    request.onload = () => {
      const isSentence = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
      if (request.status < 300) resolve(request);
      else reject(new Error(isSentence ? request.responseText : UNEXPLAINED));
    };
    request.send(file);
  });
}

function onFiles(form, take) {
  const input = form.querySelector("[type=file]");
  const dragging = (isOver) => document.body.classList.toggle("dragging", isOver);
  input.addEventListener("change", () => {
    take([...input.files]);
    input.value = "";
  });
  document.addEventListener("dragleave", () => dragging(false));
  for (const name of ["dragover", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      dragging(name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    });
  }
}

function setUpSearch(form) {
  const found = form.querySelector("#found");
  const box = form.elements.q;
  let trace = null;
  let latest = null;

  async function show(reply, meanwhile) {
    latest = reply;
    found.replaceChildren(notice("info working", meanwhile));
    try {
      const html = await reply;
      if (latest === reply) found.innerHTML = html;
    } catch (error) {
      if (latest === reply) found.replaceChildren(notice("error", error.message));
    }
  }

  async function findLikeTrace(options = optionsOf(form)) {
    show(send(form.dataset.similar, options, trace).then((reply) => reply.responseText), `Reading ${trace.name}`);
    const bytes = trace.size <= MAX_KEPT_BYTES && (await trace.arrayBuffer()); // a File does not outlive its page
    history.replaceState(bytes ? { name: trace.name, bytes, options } : null, "");
  }

  async function findAgain({ query, options }) {
    const body = new URLSearchParams([["q", query], ...options]);
    const reply = await fetch(form.action, { method: "POST", headers: headers(), body });
    const results = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#found");
    if (!results) throw new Error(UNEXPLAINED);
    return results.innerHTML;
  }

  // A paste or a trace is in no address and not on the hub, so the tab's history keeps it for the Back button.
  const kept = performance.getEntriesByType("navigation")[0]?.type === "navigate" ? null : history.state;
  if ("posted" in document.body.dataset) {
    history.replaceState({ query: box.value, options: optionsOf(form) }, "");
  } else if (kept?.bytes) {
    [trace, box.value] = [new File([kept.bytes], kept.name), ""];
    findLikeTrace(kept.options);
  } else if (kept?.query) {
    box.value = kept.query;
    show(findAgain(kept), "Searching");
  }

  onFiles(form, ([file]) => {
    if (!file) return;
    [trace, box.value] = [file, ""];
    findLikeTrace();
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  found.addEventListener("change", ({ target }) => {
    if (target.type === "date" && target.value && target.value < "2000") return; // the year is still being typed
    if (trace && !box.value) findLikeTrace();
    else form.requestSubmit();
  });
}

function setUpUpload(form) {
  const limit = Number(form.dataset.limitMb);
  let unsent = 0;
  const { project, shared } = form.elements;
  project.addEventListener("change", () => (shared.checked = "shares" in project.selectedOptions[0].dataset));
  form.elements.tag.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault()); // there is no file yet
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
  onFiles(form, async (files) => {
    const options = optionsOf(form);
    unsent += files.length;
    const rows = files.map((file) => {
      const bar = element("progress", { value: 0, ariaLabel: "Sent" });
      return { file, bar, row: element("li", {}, element("div", {}, file.name), bar) };
    });
    form.querySelector("#sending").append(...rows.map(({ row }) => row));
    for (const { file, bar, row } of rows) {
      try {
        if (file.size > limit * 2 ** 20) throw new Error(`It is larger than the limit of ${limit} MB.`);
        await send(form.action, options, file, (share) => (bar.value = share));
        row.remove();
        document.body.dispatchEvent(new Event("uploaded"));
      } catch (error) {
        bar.replaceWith(element("span", { className: "field-error" }, error.message));
      }
      unsent -= 1;
    }
  });
}

// A form with one file, after which the hub names the next page.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("sendsFile" in form.dataset)) return;
  event.preventDefault();
  form.querySelector(":scope > .notice")?.remove();
  try {
    const reply = await send(form.action, optionsOf(form), form.querySelector("[type=file]").files[0]);
    location.assign(reply.getResponseHeader("Location"));
  } catch (error) {
    form.append(notice("error", error.message));
  }
});

document.querySelectorAll("#search").forEach(setUpSearch);
document.querySelectorAll("#upload").forEach(setUpUpload);
