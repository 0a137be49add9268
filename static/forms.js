// Keeps what a person typed: a refusal appears in its form, and finished work reloads no page under a draft.
import { draftsBeside, reloadKeeping } from "./drafts.js";

export const UNEXPLAINED = "The hub could not do that. Try again, or reload the page.";

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export function notice(kind, ...children) {
  return element("p", { className: `notice ${kind}`, role: kind === "error" ? "alert" : "status" }, ...children);
}

// A refusal may quote a problem's title, which has backticks around names.
function withNames(text) {
  return text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? element("code", {}, part) : part));
}

export function headers() {
  return {
    // From the cookie, since signing in again from another tab changes it.
    "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "",
    "X-Requested-With": "XMLHttpRequest",
    "X-Team": document.body.dataset.team,
  };
}

async function goTo(address, form) {
  const there = new URL(address, location.href);
  const drafts = draftsBeside(form);
  if (drafts.length && (there.pathname === location.pathname || "samePage" in form.dataset)) return reloadKeeping(drafts, there);
  if (!there.hash || there.pathname + there.search !== location.pathname + location.search) return location.assign(there);
  location.replace(there); // to a browser, this alone is a jump within the page
  location.reload();
}

function labelOf(field) {
  const [label] = field.labels ?? [];
  const words = [...(label?.childNodes ?? [])].filter((node) => !node.contains(field)).map((node) => node.textContent);
  return field.ariaLabel || words.join(" ").replace(/\s+/g, " ").trim().replace(/:.*|\?$/, "");
}

// Only the page knows what a field is called, so its label is put into the hub's sentence here.
function labelled(header, text, form) {
  for (const field of form?.querySelectorAll("[aria-invalid]") ?? []) field.ariaInvalid = null;
  const names = header("X-Fields")?.split(" ") ?? [];
  const fields = [...(form?.elements ?? [])].filter((each) => each.type !== "hidden");
  const field = names.flatMap((name) => fields.filter((each) => each.name === name || name.endsWith(`_${each.name}`))).find(labelOf);
  if (field) field.ariaInvalid = "true";
  return field ? text.replace(/“[^”]*”/, () => `“${labelOf(field)}”`) : text;
}

export function refusalOf(header, text, form) {
  return new Error(header("Content-Type")?.startsWith("text/plain") ? labelled(header, text, form) : UNEXPLAINED);
}

export async function post(address, body, form) {
  body.delete("csrfmiddlewaretoken");
  const reply = await fetch(address, { method: "POST", headers: headers(), body }).catch(() => {
    throw new Error("The hub does not answer. Try again in a moment.");
  });
  if (reply.ok) return reply;
  throw refusalOf((name) => reply.headers.get(name), await reply.text(), form);
}

async function submit(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  // Not `form.action`, which a button named "action" takes over.
  const reply = await post(form.getAttribute("action") ?? location.pathname, body, form);
  if (reply.status !== 204) throw new Error(UNEXPLAINED);
  form.dispatchEvent(new CustomEvent("saved", { bubbles: true, detail: { submitter, body } }));
  return reply.headers.get("Location");
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.acting_for || "navigates" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const isInside = !event.submitter || form.contains(event.submitter);
  const place = event.submitter?.closest(".panel") ?? (isInside ? form : event.submitter.closest(".card"));
  place.querySelector(":scope > .notice")?.remove();
  try {
    const address = await submit(form, event.submitter);
    form.reset(); // or Firefox would fill it in again
    await goTo(address, form);
    addEventListener("pageshow", () => (form.ariaBusy = null), { once: true });
  } catch (error) {
    place.appendChild(notice("error", ...withNames(error.message))).scrollIntoView({ block: "nearest" });
    form.querySelector("[aria-invalid]")?.focus();
    form.ariaBusy = null;
  }
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const fields = [...document.querySelectorAll("textarea, input:not([type])")];
  if (!event.detail.xhr.getResponseHeader("HX-Refresh") || fields.every((field) => field.value === field.defaultValue)) return;
  event.preventDefault();
  event.detail.elt.replaceWith(notice("info", "It is ready. Reload the page to see it, once you have sent what you typed."));
});

document.addEventListener("htmx:afterSwap", ({ target, detail: { xhr } }) => {
  const said = xhr.getResponseHeader("X-Fields") && target.querySelector(".notice.error");
  if (said) said.textContent = labelled((name) => xhr.getResponseHeader(name), said.textContent, target.closest("form"));
});

document.addEventListener("htmx:responseError", ({ detail: { elt, target, xhr } }) => {
  const { message } = refusalOf((name) => xhr.getResponseHeader(name), xhr.responseText, elt.closest("form"));
  const said = notice("error", message === UNEXPLAINED ? "This part could not be loaded. Reload the page." : message);
  if (elt.matches("button")) target.replaceChildren(said);
  else elt.replaceWith(said);
});
