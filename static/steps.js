// Moving about in a run's steps.
function isInView(step) {
  const { top, bottom } = step.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

document.addEventListener("keydown", (event) => {
  const direction = { j: 1, k: -1 }[event.key];
  const steps = [...document.querySelectorAll(".steps > .step")];
  if (!direction || !steps.length || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select")) return;
  const here = steps.findIndex((step) => step.matches(":target") && isInView(step));
  const next = here < 0 ? (steps.find(isInView) ?? steps[0]) : steps[here + direction];
  if (next) return location.replace(`#${next.id}`);
  const page = document.querySelector(`.pages [rel=${direction > 0 ? "next" : "prev"}]`);
  if (page) location.assign(`${page.href}#step-${Number(steps[here].id.slice("step-".length)) + direction}`);
});

document.addEventListener("submit", (event) => {
  const perPage = event.target.dataset.goesToStep;
  if (!perPage) return;
  event.preventDefault();
  const query = new URLSearchParams(new FormData(event.target));
  const step = Number(query.get("step"));
  query.delete("step");
  if (step >= perPage) query.set("page", Math.floor(step / perPage) + 1);
  location.assign(`${location.pathname}${query.size ? "?" : ""}${query}#step-${step}`);
});

document.addEventListener("click", (event) => {
  const holder = event.target.matches("[data-closes-form]") && event.target.closest(".asks-why");
  if (!holder) return;
  event.preventDefault();
  holder.replaceChildren();
  holder.closest(".step").querySelector(".blame").focus();
});
