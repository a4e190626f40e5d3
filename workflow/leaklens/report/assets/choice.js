// The reader's task, prompt and model, which the figures, the statistics and the pairs follow.

const CHOICES = ["task", "prompt", "model", "variant"];

// Gives the value that the list then has: the wanted one if it is on offer, or else the first.
function offer(select, options, wanted) {
  const listed = Array.from(select.options, ({ value, text }) => [value, text]);
  if (JSON.stringify(listed) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  }
  return pick(select, wanted);
}

function pick(select, wanted) {
  const place = Array.from(select.options).findIndex(({ value, disabled }) => value === wanted && !disabled);
  select.selectedIndex = Math.max(place, 0);
  return select.value;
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
    table.classList.toggle("not-chosen", (has("tr") || !table.closest("#tables")) && !has("tr:not(.not-chosen)"));
    table.toggleAttribute("data-main", has("tr[data-main]"));
  }
}

function hasVariants(task, prompt) {
  return Array.from(document.querySelectorAll('figure[data-variant="without"]')).some(
    ({ dataset }) => !dataset.task || (dataset.task === task && dataset.prompt === prompt),
  );
}

// Gives the choice as it is shown. What the study does not have falls back on its first.
function showChoice(tasks, view) {
  const same = (names) => names.map((name) => [name, name]);
  const firstAsked = [...tasks].find(([, { models }]) => models.length)?.[0];
  const task = offer(byId("task"), same([...tasks.keys()]), tasks.has(view.task) ? view.task : firstAsked);
  const { prompts, models } = tasks.get(task);
  const prompt = offer(byId("prompt"), same(prompts), view.prompt);
  const model = offer(byId("model"), models.length > 1 ? [["", "All"], ...same(models)] : same(models), view.model);
  const variant = pick(byId("variant"), hasVariants(task, prompt) ? view.variant : "all");
  showControl(byId("prompt"), prompts.length > 0);
  showControl(byId("model"), models.length > 0);
  showControl(byId("variant"), hasVariants(task, prompt));
  showChosen({ task, prompt, model, variant });
  const isNarrowed = model !== "" && models.length > 1;
  byId("unmarked").hidden = !isNarrowed;
  byId("unmarked-model").textContent = model;
  byId("choice").hidden = false;
  return { task, prompt, model: isNarrowed ? model : "", variant: variant === "all" ? "" : variant };
}

function listenToChoice(address) {
  byId("choice").addEventListener("change", ({ target: { id, value } }) => {
    const ofOldTask = id === "task" ? ["prompt", ...FILTERS, "pair"] : [];
    const cleared = id === "variant" ? [] : ["page", ...ofOldTask];
    address.change({ ...Object.fromEntries(cleared.map((key) => [key, ""])), [id]: value });
  });
}
