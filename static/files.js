// A file is sent as the whole body, so that the hub can keep it in memory.
import { headers, notice, refusalOf } from "./forms.js";

export function optionsOf(form) {
  return [...new FormData(form)].filter(([name, value]) => value && !["csrfmiddlewaretoken", "acting_for"].includes(name));
}

export function send(form, url, options, file, onProgress = () => {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  request.open("POST", `${url}?${new URLSearchParams(options)}`);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-File-Name", encodeURIComponent(file.name.toWellFormed?.() ?? file.name)); // an address may be logged
  for (const header of Object.entries(headers())) request.setRequestHeader(...header);
  request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  return new Promise((resolve, reject) => {
    request.onerror = () => reject(new Error("It could not be sent. If it is a folder, zip it first."));
    request.onload = () => {
      if (request.status < 300) resolve(request);
      else reject(Object.assign(refusalOf((name) => request.getResponseHeader(name), request.responseText, form), { request }));
    };
    request.send(file);
  });
}

export function onFiles(form, take) {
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

// A form with one file, after which the hub names the next page.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("sendsFile" in form.dataset)) return;
  event.preventDefault();
  form.querySelector(":scope > .notice")?.remove();
  try {
    const reply = await send(form, form.action, optionsOf(form), form.querySelector("[type=file]").files[0]);
    location.assign(reply.getResponseHeader("Location"));
  } catch (error) {
    form.append(notice("error", error.message));
  }
});
