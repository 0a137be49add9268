// The upload page.
import { onFiles, optionsOf, send } from "./files.js";
import { element } from "./forms.js";

function setUpUpload(form) {
  const limit = Number(form.dataset.limitMb);
  const overall = form.querySelector("#all-sending");
  const counts = { all: 0, done: 0, refused: 0 };
  let queue = Promise.resolve();
  const { project, shared } = form.elements;
  project.addEventListener("change", () => (shared.checked = "shares" in project.selectedOptions[0].dataset));
  form.elements.tag.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault()); // there is no file yet
  addEventListener("beforeunload", (event) => counts.done < counts.all && event.preventDefault());

  function count(more) {
    for (const name in more) counts[name] += more[name];
    const { all, done, refused } = counts;
    Object.assign(overall.firstElementChild, { max: all, value: done });
    overall.lastElementChild.textContent = `${done} of ${all} file${all === 1 ? "" : "s"} sent${refused ? `; ${refused} refused` : ""}.`;
    overall.hidden = false;
  }

  async function sendOne(file, options) {
    const bar = element("progress", { value: 0, ariaLabel: "Sent" });
    const row = form.querySelector("#sending").appendChild(element("li", {}, element("div", {}, file.name), bar));
    try {
      if (file.size > limit * 2 ** 20) throw new Error(`It is larger than the limit of ${limit} MB.`);
      await send(form, form.action, options, file, (share) => (bar.value = share));
      row.remove();
    } catch (error) {
      count({ refused: 1 });
      if (error.request?.getResponseHeader("X-Listed")) row.remove(); // the list below has it
      else bar.replaceWith(element("span", { className: "field-error" }, error.message));
    }
    count({ done: 1 });
    document.body.dispatchEvent(new Event("uploaded"));
  }

  onFiles(form, (files) => {
    const options = optionsOf(form);
    if (counts.done === counts.all) Object.assign(counts, { all: 0, done: 0, refused: 0 });
    count({ all: files.length });
    for (const file of files) queue = queue.then(() => sendOne(file, options));
  });
}

document.querySelectorAll("#upload").forEach(setUpUpload);
