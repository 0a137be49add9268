// The map is one stop for the Tab key, and the arrow keys move among its points, category by category.
const points = [...document.querySelectorAll(".map svg a")];

function tabTo(chosen) {
  for (const point of points) point.tabIndex = point === chosen ? 0 : -1;
}
tabTo(points[0]);

for (const name of ["pointerover", "focusin"]) {
  document.addEventListener(name, ({ target }) => {
    const title = target.closest(".map svg a")?.querySelector("title");
    if (title) document.querySelector("#pointed").textContent = title.textContent;
    const category = target.closest(".map li")?.dataset.category;
    for (const point of points) point.classList.toggle("dimmed", category !== undefined && point.dataset.category !== category);
  });
}

document.addEventListener("keydown", (event) => {
  const here = points.indexOf(event.target);
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (here < 0 || !step) return;
  event.preventDefault();
  const next = points.at((here + step) % points.length);
  tabTo(next);
  next.focus();
});
