// What every page shares. Pages work without it, except for sending a file.
import "./forms.js";
import "./files.js";
import "./search.js";
import "./selection.js";
import "./steps.js";
import "./upload.js";

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button && "copy" in button.dataset) {
    const source = button.previousElementSibling;
    const parts = [...source.querySelectorAll("pre")]; // with what is folded away
    try {
      await navigator.clipboard.writeText((parts.length ? parts : [source]).map((part) => part.textContent).join(""));
      button.textContent = "Copied";
    } catch {
      source.querySelector("details")?.setAttribute("open", "");
      getSelection().selectAllChildren(source); // browsers keep the clipboard from plain HTTP
      button.textContent = "Press Ctrl+C";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }
});

// A small form that a button opens is closed by Escape, or by a click beside it.
document.addEventListener("click", ({ target }) => {
  for (const popup of document.querySelectorAll(".popup[open]")) popup.open = popup.contains(target);
});
document.addEventListener("keydown", ({ key }) => {
  const popup = key === "Escape" && document.querySelector(".popup[open]");
  if (!popup) return;
  popup.open = false;
  popup.querySelector("summary").focus();
});

// Enter in one of its fields presses its own button, which need not be the form's first.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("div.panel input")) return;
  event.preventDefault();
  event.target.closest(".panel").querySelector("button").click();
});

// A button or link with `aria-keyshortcuts` is pressed by that key, and a field is entered. Holding the key presses it once.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches(".verdict textarea")) event.target.blur();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  if (document.querySelector("form[aria-busy]")) return;
  const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === event.key?.toLowerCase());
  if (!control?.matches("input")) return control?.click();
  event.preventDefault();
  control.focus();
});

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const field = document.querySelector("#hide-text");
  const chosen = selection.toString().trim();
  if (field && chosen && selection.anchorNode?.parentElement?.closest("[data-selectable]")) {
    field.value = chosen;
  }
});

// Text that is selected but not hidden yet would be published, so sharing asks first.
document.addEventListener("click", (event) => {
  const question = document.querySelector("#pending");
  if (event.target.closest("[data-closes]")) question.close();
  const { text, everywhere } = document.querySelector("form.hide")?.elements ?? {};
  if (!event.target.closest("[data-shares]") || !text.value.trim()) return;
  event.preventDefault();
  const answer = question.querySelector("form").elements;
  question.querySelector("blockquote").textContent = answer.text.value = text.value;
  answer.everywhere.value = everywhere.checked ? "true" : "";
  question.showModal();
});

// Nobody can check what is folded away.
function unfold() {
  for (const fold of document.querySelectorAll("[data-selectable] details")) fold.open = true;
}
unfold();
document.addEventListener("reloaded", unfold);
