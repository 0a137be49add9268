// Nothing typed is lost: not by sending another form, nor by a link, a reload or Back. Drafts wait in the tab's own
// storage. A password, or a field marked `data-secret` such as text to hide, stays in memory only.
const KEY = `draft ${document.body.dataset.user} ${location.pathname}`;

// Drafts whose form is not on the page just now.
let waiting = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");

function isEdited(field) {
  if (field.type === "hidden" || !("value" in field) || field.matches("button, fieldset, [type=file]")) return false;
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  return field.value !== field.defaultValue;
}

// The same in two renderings of a page: where it posts, the fields that it has, and what its hidden ones are about.
function identity(form) {
  const names = [...form.elements].filter((field) => field.name && !field.matches("button"));
  const about = names.filter((field) => field.matches("[type=hidden]:is([name=email], [data-identifies])")).map((field) => field.value);
  return JSON.stringify([form.getAttribute("action") ?? location.search, names.map((field) => field.name), about]);
}

// A draft is a change to what its field showed, so that goes with it.
function withItsBase(field) {
  return [field, field.form.elements[`was_${field.name}`]].filter(Boolean);
}

function draftsOf(form, keeps = () => true) {
  const fields = [...form.elements].filter((field) => isEdited(field) && keeps(field)).flatMap(withItsBase);
  return fields.map(({ name, type, value, checked }) => ({ form: identity(form), name, type, value, checked }));
}

const forms = () => [...document.querySelectorAll("main form[method=post]")];

export function draftsBeside(saved) {
  return forms().flatMap((form) => (form === saved ? [] : draftsOf(form)));
}

// Returns the forms that got one.
function putBack() {
  const present = new Map(forms().map((form) => [identity(form), form]));
  const filled = new Set();
  waiting = waiting.filter(({ form, name, type, value, checked }) => {
    const fields = [...(present.get(form)?.elements ?? [])];
    const same = fields.find((other) => other.name === name && (!["radio", "checkbox"].includes(type) || other.value === value));
    if (!same) return true;
    Object.assign(same, { value, checked });
    for (let fold = same; (fold = fold.parentElement.closest("details:not(.popup)")); ) fold.open = true;
    filled.add(same.form);
    return false;
  });
  return filled;
}

function offerToDiscard(form) {
  const note = Object.assign(document.createElement("p"), { className: "muted draft" });
  const button = Object.assign(document.createElement("button"), { type: "reset", className: "small", textContent: "Discard it" });
  note.append("You typed this earlier and have not sent it. ", button);
  form.addEventListener("reset", () => note.remove());
  form.append(note);
}

function store() {
  const isTyped = (field) => field.matches("textarea, input:not([type]), [type=text], [type=number]") && isEdited(field);
  const typedIn = forms().filter((form) => !("navigates" in form.dataset) && [...form.elements].some(isTyped));
  const drafts = [...waiting, ...typedIn.flatMap((form) => draftsOf(form, (field) => !field.matches("[data-secret], [type=password]")))];
  if (drafts.length) sessionStorage.setItem(KEY, JSON.stringify(drafts));
  else sessionStorage.removeItem(KEY);
}

// Shows the page at this address without leaving the present one, and puts the drafts back.
export async function reloadKeeping(drafts, address) {
  const reply = await fetch(address, { headers: { "X-Team": document.body.dataset.team } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.title = page.title;
  history.replaceState(null, "", address);
  waiting.push(...drafts);
  putBack();
  htmx.process(document.querySelector("main"));
  document.dispatchEvent(new Event("reloaded"));
  (document.getElementById(address.hash.slice(1)) ?? document.querySelector("main > .notice"))?.scrollIntoView({ block: "nearest" });
}

if (document.body.dataset.team) {
  putBack().forEach(offerToDiscard);
  document.addEventListener("htmx:afterSettle", () => putBack().forEach(offerToDiscard));
  addEventListener("pagehide", store);
  document.querySelector("#sign-out")?.addEventListener("submit", () => {
    removeEventListener("pagehide", store);
    sessionStorage.clear();
  });
}
