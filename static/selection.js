// What is ticked in a list stays selected through paging, searching and filtering. The tab keeps the ids, and no text.
// The form names its checkboxes in `data-selects`. Without this script, it sends those of one page.

const selecting = () => document.querySelector("form[data-selects]");
const boxesOf = (form) => [...form.elements].filter((field) => field.name === form.dataset.selects);

// Problems are selected across the list's addresses, and incidents within their problem.
const keyOf = (name) => `selected ${document.body.dataset.team} ${name === "problem" ? name : location.pathname}`;
const read = (name) => new Set(JSON.parse(sessionStorage.getItem(keyOf(name))));
const write = (name, ids) => sessionStorage.setItem(keyOf(name), JSON.stringify([...ids]));

function show() {
  const form = selecting();
  if (!form) return;
  const [ids, boxes, bar] = [read(form.dataset.selects), boxesOf(form), form.querySelector(".selected")];
  for (const box of boxes) box.checked = box.defaultChecked = ids.has(box.value); // so that it is no draft
  const here = boxes.filter((box) => box.checked).length;
  const elsewhere = ids.size > here ? `, ${ids.size - here} not on this page` : "";
  const all = bar.querySelector("[data-selects-all]");
  all.checked = all.defaultChecked = here > 0 && here === boxes.length;
  all.indeterminate = here > 0 && !all.checked;
  bar.querySelector("[role=status]").textContent = ids.size ? `${ids.size} selected${elsewhere}` : "None selected";
  bar.querySelector("[data-selects-none]").hidden = form.querySelector("fieldset").disabled = !ids.size;
  bar.hidden = false;
  const link = bar.querySelector("a");
  if (!link) return;
  link.hidden = !elsewhere;
  link.search = new URLSearchParams([["state", "all"], ...[...ids].map((id) => [form.dataset.selects, id])]);
}

document.addEventListener("click", ({ target }) => {
  const form = selecting();
  if (!form || target.form !== form) return;
  const ids = read(form.dataset.selects);
  if (target.matches("[data-selects-none]")) ids.clear();
  const boxes = boxesOf(form).filter((box) => box === target || target.matches("[data-selects-all]"));
  for (const box of boxes) ids[target.checked ? "add" : "delete"](box.value);
  write(form.dataset.selects, ids);
  show();
});

document.addEventListener("formdata", ({ target, formData }) => {
  const name = target.dataset.selects;
  if (!name) return;
  formData.delete(name);
  for (const id of read(name)) formData.append(name, id);
});

document.addEventListener("saved", ({ target, detail: { submitter, body } }) => {
  const name = target.dataset.selects ?? target.dataset.endsSelection;
  if (!name || submitter?.matches("[data-keeps-selection]")) return;
  write(name, [...read(name)].filter((id) => !body.getAll(name).includes(id)));
});

show();
addEventListener("pageshow", show);
document.addEventListener("reloaded", show);
