// The menus, the sliders and the words around the picture.

function fillMenu(id, labels, chosen) {
  $(id).replaceChildren(...labels.map((label, at) => new Option(label, at)));
  $(id).value = chosen;
}

function showMenus({ stage, layer, axes }) {
  const names = stage.controls.map((control) => control.label);
  const [x, y] = [0, 1].map((n) => stage.controls.indexOf(axes[n]));
  fillMenu("quantity", stage.layers.map((each) => each.label), stage.layers.indexOf(layer));
  fillMenu("x", names, x);
  fillMenu("y", [...names, "the quantity (a curve)"], y < 0 ? names.length : y);
}

function showSize(stage) {
  const link = element("a", { href: stage.link }, "The whole table");
  $("size").className = stage.isThinned ? "notice" : "aside";
  $("size").replaceChildren(`Task ${stage.task}. ${stage.size} `, link);
}

function makeSliders({ stage, axes }, onMove) {
  const others = stage.controls.filter((control) => !axes.includes(control));
  $("sliders").hidden = !others.length;
  $("sliders").replaceChildren(...others.map((control) => {
    const slider = element("input", { type: "range", name: control.name, min: 0, max: control.lacking - 1 });
    slider.setAttribute("aria-label", control.label);
    slider.addEventListener("input", () => onMove(control, slider.valueAsNumber));
    return element("label", {}, element("span", {}, titleOf(stage, control)), element("output"), slider);
  }));
}

function showSliders({ stage, place, slice }) {
  for (const slider of $("sliders").querySelectorAll("input")) {
    const control = stage.controls.find(({ name }) => name === slider.name);
    slider.value = place.get(control);
    slider.disabled = !isUsed(control, slice.rows);
    const text = slider.disabled ? "not used here" : control.labels[place.get(control)];
    slider.setAttribute("aria-valuetext", text);
    slider.previousSibling.value = text;
  }
}

function showCaption({ layer, axes, slice, frame }) {
  const names = axes.map((control) => control.label).join(" and ");
  $("heading").textContent = `${layer.label} ${slice.y ? "over" : "against"} ${names}`;
  $("legend").replaceChildren(...frame.legend.map(({ label, colour, look, sign }) => {
    const swatch = element("i", { className: look ?? "" }, sign ?? "");
    swatch.style.backgroundColor = colour ?? "";
    return element("li", {}, swatch, label);
  }));
  const lacked = [slice.x, slice.y].filter((side) => side?.isLacked).map(({ control }) => control.label);
  $("note").textContent = lacked.map((name) => `A cell that has no ${name} is drawn as constant along it.`).join(" ");
}
