// The list of pairs. Only one page of it is ever in the document, so its length costs nothing.

const PAGE_ROWS = 20;
const FILTERS = ["search", "relation", "outcome", "together"];

class PairList {
  #tasks;
  #table = byId("pair-table");
  #order = { name: "aes", isDescending: true };
  #choice;
  #view;
  #columns = [];
  #rows = [];
  #first = 0;

  constructor(tasks) {
    this.#tasks = tasks;
    for (const id of FILTERS) byId(id).addEventListener("input", () => this.#select());
    byId("previous").addEventListener("click", () => this.#turn(-PAGE_ROWS));
    byId("next").addEventListener("click", () => this.#turn(PAGE_ROWS));
    byId("download-pairs").addEventListener("click", () => {
      const name = ["pairs", this.#view.name, this.#view.prompt].filter(Boolean).join("-");
      save(`${name}.csv`, rowsAsCsv(this.#view, this.#rows));
    });
  }

  async show(choice) {
    this.#choice = choice;
    this.#table.setAttribute("aria-busy", "true");
    const { task: name, prompt, model } = choice;
    const task = this.#tasks.get(name);
    const [pairs, given] = await Promise.all([
      block(`pairs/${name}`),
      prompt ? block(`answers/${name}/${prompt}`) : [],
    ]);
    if (choice !== this.#choice) return; // The reader has chosen again meanwhile.
    const allAnswers = task.models.map((model, i) => ({
      ...given[i],
      model,
      title: task.controls.includes(model) ? `${model} (control)` : model,
    }));
    const answers = allAnswers.filter((answer) => !model || answer.model === model);
    if (name !== this.#view?.name) this.#offerFilters(task, pairs);
    this.#view = { name, task, prompt, pairs, answers, allAnswers };
    this.#columns = columnsOf(this.#view);
    this.#drawHead();
    this.#select();
    byId("pair-list").hidden = false;
    this.#table.removeAttribute("aria-busy");
  }

  #offerFilters(task, pairs) {
    for (const id of FILTERS) byId(id).value = "";
    const relations = [...new Set(pairs.relation ?? [])].filter(Boolean).sort(alphabet.compare);
    setOptions(byId("relation"), [["", "Any"], ...relations.map((name) => [name, name])]);
    showControl(byId("relation"), relations.length > 1);
    showControl(byId("outcome"), task.models.length > 0);
    const verbatim = byId("together").querySelector('[value="verbatim"]');
    verbatim.hidden = verbatim.disabled = !pairs.verbatim;
  }

  get #showsText() {
    return this.#view.answers.length === 1 && this.#view.answers[0].text !== null;
  }

  #drawHead() {
    const cells = this.#columns.map(({ name, heading, style }) => {
      const button = element("button", { type: "button" }, heading);
      button.addEventListener("click", () => {
        const isSame = name === this.#order.name;
        const largestFirst = style === "number" || style === "verdict";
        this.#order = { name, isDescending: isSame ? !this.#order.isDescending : largestFirst };
        this.#select();
      });
      return element("th", { scope: "col", class: style }, button);
    });
    if (this.#showsText) cells.push(element("th", { scope: "col" }, "Answer"));
    this.#table.tHead.replaceChildren(element("tr", {}, ...cells));
  }

  #select() {
    if (!this.#columns.some(({ name }) => name === this.#order.name)) {
      this.#order = { name: "aes", isDescending: true };
    }
    const { name, isDescending } = this.#order;
    const place = this.#columns.findIndex((column) => column.name === name);
    for (const cell of this.#table.tHead.rows[0].cells) cell.removeAttribute("aria-sort");
    this.#table.tHead.rows[0].cells[place].ariaSort = isDescending ? "descending" : "ascending";
    const filters = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
    this.#rows = sortRows(matchingRows(this.#view, filters), this.#columns[place], isDescending);
    this.#first = 0;
    this.#drawPage();
  }

  #canTurn(step) {
    return this.#first + step >= 0 && this.#first + step < this.#rows.length;
  }

  #turn(step) {
    if (!this.#canTurn(step)) return;
    this.#first += step;
    this.#drawPage();
  }

  #drawPage() {
    const page = this.#rows.slice(this.#first, this.#first + PAGE_ROWS);
    this.#table.tBodies[0].replaceChildren(...page.map((row) => this.#line(row)));
    // Not `disabled`, which would take the keyboard's focus away on the last page.
    byId("previous").ariaDisabled = !this.#canTurn(-PAGE_ROWS);
    byId("next").ariaDisabled = !this.#canTurn(PAGE_ROWS);
    byId("pair-status").textContent = this.#status(page.length);
  }

  #status(shown) {
    const { name, task, prompt, pairs } = this.#view;
    const [from, to, found, held, all] = [
      this.#first + 1, this.#first + shown, this.#rows.length, pairs.id.length, task.pairs,
    ].map(whole.format);
    const range = shown ? `${from} to ${to} of ${found}` : "No pair matches";
    const filtered = found === held ? "" : `, filtered from ${held}`;
    const partial = held === all ? "" : ` This page holds ${held} of the task's ${all} pairs.`;
    return `Task ${name}${prompt ? `, prompt ${prompt}` : ""}: ${range}${filtered}.${partial}`;
  }

  #line(row) {
    const cells = this.#columns.map(({ key, style, answer }) => {
      let content = key(row) ?? "";
      if (answer) content = verdict(answer, row);
      else if (style === "id") content = this.#opener(row);
      else if (style === "number") content = fraction.format(content);
      return element("td", { class: style }, content);
    });
    if (this.#showsText) {
      cells.push(element("td", { class: "answer" }, answerText(this.#view.answers[0], row)));
    }
    return element("tr", {}, ...cells);
  }

  #opener(row) {
    const id = String(this.#view.pairs.id[row]);
    const attributes = { type: "button", "aria-expanded": "false", "aria-label": `Pair ${id}` };
    const button = element("button", attributes, id);
    button.addEventListener("click", async () => {
      const line = button.closest("tr");
      const opens = button.ariaExpanded === "false";
      button.ariaExpanded = opens;
      if (!opens) return line.nextElementSibling.remove();
      const cell = element("td", { colspan: line.cells.length });
      line.after(element("tr", { class: "opened" }, cell));
      cell.append(await pairDetails(this.#view, row));
    });
    return button;
  }
}
