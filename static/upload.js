// The upload page.
import { onFiles, optionsOf, send } from "./files.js";
import { element } from "./forms.js";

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

document.querySelectorAll("#upload").forEach(setUpUpload);
