// Saving one form must not lose what is typed in another. Drafts stay in memory, since one may be text to hide.

function isEdited(field) {
  if (field.type === "hidden" || !("value" in field) || field.matches("button, fieldset, [type=file]")) return false;
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  return field.value !== field.defaultValue;
}

// The same in two renderings of a page: where it posts, the fields that it has, and what its hidden ones are about.
function identity(form) {
  const names = [...form.elements].filter((field) => field.name && !field.matches("button"));
  const about = names.filter((field) => field.type === "hidden" && field.name === "email").map((field) => field.value);
  return JSON.stringify([form.getAttribute("action"), names.map((field) => field.name), about]);
}

// A draft is a change to what its field showed, so that goes with it.
function withItsBase(field) {
  return [field, field.form.elements[`was_${field.name}`]].filter(Boolean);
}

export function draftsBeside(saved) {
  const others = [...document.querySelectorAll("main form[method=post]")].filter((form) => form !== saved);
  return others.flatMap((form) => [...form.elements].filter(isEdited).flatMap(withItsBase).map((field) => ({ form: identity(form), field })));
}

// Shows the page at this address without leaving the present one, and puts the drafts back.
export async function reloadKeeping(drafts, address) {
  const reply = await fetch(address, { headers: { "X-Team": document.body.dataset.team } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.title = page.title;
  history.replaceState(null, "", address);
  const forms = [...document.querySelectorAll("main form")];
  for (const { form, field } of drafts) {
    const fields = [...(forms.find((other) => identity(other) === form)?.elements ?? [])];
    const same = fields.find((other) => other.name === field.name && (field.type !== "radio" || other.value === field.value));
    if (!same) continue;
    Object.assign(same, { value: field.value, checked: field.checked });
    same.closest("details")?.setAttribute("open", "");
  }
  htmx.process(document.querySelector("main"));
  document.dispatchEvent(new Event("reloaded"));
  (document.getElementById(address.hash.slice(1)) ?? document.querySelector("main > .notice"))?.scrollIntoView({ block: "nearest" });
}
