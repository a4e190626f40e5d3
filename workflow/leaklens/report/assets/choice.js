// The reader's task, prompt and model, which the figures, the statistics and the pairs follow.

const CHOICES = ["task", "prompt", "model", "variant"];

function setOptions(select, options) {
  const kept = select.value;
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => value === kept)) select.value = kept;
}

function showControl(control, isShown) {
  control.parentElement.hidden = !isShown;
}

function showChosen(choice) {
  const scoped = CHOICES.map((key) => `[data-${key}]`).join(",");
  for (const node of byId("chosen").querySelectorAll(scoped)) {
    const differs = (key) => choice[key] && node.dataset[key] && node.dataset[key] !== choice[key];
    node.classList.toggle("not-chosen", CHOICES.some(differs));
  }
  // A table with no row for this choice is absent, not empty.
  for (const table of byId("chosen").querySelectorAll("details")) {
    const has = (rows) => table.querySelector(`tbody ${rows}`) !== null;
    table.classList.toggle("not-chosen", !has("tr:not(.not-chosen)"));
    table.toggleAttribute("data-main", has("tr[data-main]"));
  }
}

function hasVariants(choice) {
  return Array.from(document.querySelectorAll('figure[data-variant="without"]')).some(
    ({ dataset }) => !dataset.task || (dataset.task === choice.task && dataset.prompt === choice.prompt),
  );
}

function followChoice(tasks, onChange) {
  const selects = Object.fromEntries(CHOICES.map((key) => [key, byId(key)]));
  const read = () => Object.fromEntries(CHOICES.map((key) => [key, selects[key].value]));
  const same = (names) => names.map((name) => [name, name]);
  setOptions(selects.task, same([...tasks.keys()]));
  selects.task.value = [...tasks].find(([, task]) => task.models.length)?.[0] ?? selects.task.value;

  function update(event) {
    const { prompts, models } = tasks.get(selects.task.value);
    setOptions(selects.prompt, same(prompts));
    if (event?.target === selects.task) selects.prompt.selectedIndex = 0;
    setOptions(selects.model, models.length > 1 ? [["", "All"], ...same(models)] : same(models));
    const choice = read();
    showControl(selects.prompt, prompts.length > 0);
    showControl(selects.model, models.length > 0);
    showControl(selects.variant, hasVariants(choice));
    // Sections above may grow or shrink, and the one being read should stay where it is.
    const sections = Array.from(byId("chosen").querySelectorAll("section"));
    const anchor = sections.findLast((s) => s.getBoundingClientRect().top < innerHeight / 2);
    const before = anchor?.getBoundingClientRect().top;
    showChosen(choice);
    if (event && anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
    onChange(choice);
  }

  byId("choice").addEventListener("change", update);
  byId("choice").hidden = false;
  update();
}
