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

// Throws the hub's own sentence if it refuses.
export async function post(address, body) {
  body.delete("csrfmiddlewaretoken");
  const reply = await fetch(address, { method: "POST", headers: headers(), body }).catch(() => {
    throw new Error("The hub does not answer. Try again in a moment.");
  });
  if (reply.ok) return reply;
  throw new Error(reply.headers.get("Content-Type")?.startsWith("text/plain") ? await reply.text() : UNEXPLAINED);
}

async function submit(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  // Not `form.action`, which a button named "action" takes over.
  const reply = await post(form.getAttribute("action") ?? location.pathname, body);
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
    form.ariaBusy = null;
  }
});

// A page that answered a POST reloads by GET, so that a reload makes no second token or invitation.
if ("posted" in document.body.dataset) history.replaceState(null, "");

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const fields = [...document.querySelectorAll("textarea, input:not([type])")];
  if (!event.detail.xhr.getResponseHeader("HX-Refresh") || fields.every((field) => field.value === field.defaultValue)) return;
  event.preventDefault();
  event.detail.elt.replaceWith(notice("info", "It is ready. Reload the page to see it, once you have sent what you typed."));
});

document.addEventListener("htmx:responseError", ({ detail: { elt, xhr } }) => {
  const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  elt.replaceWith(notice("error", isSentence ? xhr.responseText : "This part could not be loaded. Reload the page."));
});
