// The list of pairs. Only one page of it is ever in the document, so its length costs nothing.

const PAGE_ROWS = 20;
const FILTERS = ["search", "relation", "outcome", "together"];
const USUAL_SORT = "-aes"; // A column's name, after a minus for the largest first.

class PairList {
  #tasks;
  #address;
  #table = byId("pair-table");
  #wanted;
  #drawn = {};
  #data;
  #columns = [];
  #rows = [];
  #sort;
  #page = 1;
  #opened = new Set();

  constructor(tasks, address) {
    [this.#tasks, this.#address] = [tasks, address];
    for (const id of FILTERS) byId(id).addEventListener("input", () => this.#narrow({ [id]: byId(id).value }));
    byId("previous").addEventListener("click", () => this.#turn(-1));
    byId("next").addEventListener("click", () => this.#turn(1));
    byId("download-pairs").addEventListener("click", () => {
      const name = ["pairs", this.#data.name, this.#data.prompt].filter(Boolean).join("-");
      save(`${name}.csv`, rowsAsCsv(this.#data, this.#rows));
    });
  }

  // Gives the view as it is shown. Only what changed is drawn again, so the keyboard keeps its place.
  async show(view) {
    this.#wanted = view;
    this.#table.setAttribute("aria-busy", "true");
    const { task: name, prompt, model } = view;
    const [pairs, given] = await Promise.all([
      block(`pairs/${name}`),
      prompt ? block(`answers/${name}/${prompt}`) : [],
    ]);
    if (view !== this.#wanted) return view;
    if (this.#changed("data", name, prompt, model)) this.#take(view, pairs, given);
    const filters = this.#setFilters(view);
    const isColumn = this.#columns.some((column) => column.name === view.sort?.replace(/^-/, ""));
    this.#sort = isColumn ? view.sort : USUAL_SORT;
    if (this.#changed("rows", this.#drawn.data, filters, this.#sort)) this.#select(filters);
    this.#opened = new Set(view.pair ? view.pair.split("-").map(Number) : []);
    this.#page = this.#pageFor(view.page);
    if (this.#changed("page", this.#drawn.rows, this.#page)) this.#drawPage(filters);
    byId("pair-list").hidden = false;
    await this.#drawOpened();
    if (view === this.#wanted) this.#table.removeAttribute("aria-busy");
    const [sort, page] = [this.#sort === USUAL_SORT ? "" : this.#sort, this.#page > 1 ? String(this.#page) : ""];
    return { ...view, ...filters, sort, page };
  }

  // What a masked page cannot find may be a person's name, which must not travel in a link.
  shareable(view) {
    const isSafe = () => view.search === this.#wanted.search && this.#data.finds;
    return view.search && this.#data.task.censored && !isSafe() ? { ...view, search: "" } : view;
  }

  #changed(part, ...values) {
    const before = this.#drawn[part];
    this.#drawn[part] = JSON.stringify(values);
    return this.#drawn[part] !== before;
  }

  #take({ task: name, prompt, model }, pairs, given) {
    const task = this.#tasks.get(name);
    const allAnswers = task.models.map((model, i) => ({
      ...given[i],
      model,
      title: task.controls.includes(model) ? `${model} (control)` : model,
    }));
    const answers = allAnswers.filter((answer) => !model || answer.model === model);
    pairs.relations ??= [...new Set(pairs.relation ?? [])].filter(Boolean).sort(alphabet.compare);
    this.#data = { name, task, prompt, model, pairs, answers, allAnswers };
    this.#columns = columnsOf(this.#data);
    this.#drawHead();
  }

  #setFilters(view) {
    const { task, pairs } = this.#data;
    const verbatim = byId("together").querySelector('[value="verbatim"]');
    verbatim.hidden = verbatim.disabled = !pairs.verbatim;
    for (const [value, isOffered] of Object.entries({ out: task.personal, kept: task.personal, wrong: !task.personal })) {
      const option = byId("outcome").querySelector(`[value="${value}"]`);
      option.hidden = option.disabled = !isOffered;
    }
    showControl(byId("relation"), pairs.relations.length > 1);
    showControl(byId("outcome"), task.models.length > 0);
    const search = view.search ?? "";
    if (byId("search").value !== search) byId("search").value = search;
    byId("search").placeholder = task.masked ? "Pseudonym or pair number" : "Subject, object, relation or pair";
    byId("pseudonyms").hidden = !(search && task.masked);
    byId("withheld").hidden = !(search && task.withheld);
    return {
      search,
      relation: offer(byId("relation"), [["", "Any"], ...pairs.relations.map((name) => [name, name])], view.relation),
      outcome: pick(byId("outcome"), task.models.length ? view.outcome : ""),
      together: pick(byId("together"), view.together),
    };
  }

  #narrow(changes) {
    this.#address.change({ ...changes, page: "", pair: "", at: "pairs" });
  }

  get #showsText() {
    return this.#data.answers.length === 1 && this.#data.answers[0].text !== null;
  }

  get #order() {
    const place = this.#columns.findIndex(({ name }) => name === this.#sort.replace(/^-/, ""));
    return { place, column: this.#columns[place], isDescending: this.#sort.startsWith("-") };
  }

  #drawHead() {
    const cells = this.#columns.map(({ name, heading, style }) => {
      const button = element("button", { type: "button" }, heading);
      button.addEventListener("click", () => {
        const { column, isDescending } = this.#order;
        const largestFirst = column.name === name ? !isDescending : style === "number" || style === "verdict";
        this.#narrow({ sort: `${largestFirst ? "-" : ""}${name}` });
      });
      return element("th", { scope: "col", class: style }, button);
    });
    if (this.#showsText) cells.push(element("th", { scope: "col" }, "Answer"));
    this.#table.tHead.replaceChildren(element("tr", {}, ...cells));
  }

  #select(filters) {
    const { place, column, isDescending } = this.#order;
    for (const cell of this.#table.tHead.rows[0].cells) cell.removeAttribute("aria-sort");
    this.#table.tHead.rows[0].cells[place].ariaSort = isDescending ? "descending" : "ascending";
    this.#rows = sortRows(matchingRows(this.#data, filters), column, isDescending);
    this.#data.finds = this.#rows.length > 0 || matchingRows(this.#data, { search: filters.search }).length > 0;
  }

  get #pages() {
    return Math.max(1, Math.ceil(this.#rows.length / PAGE_ROWS));
  }

  // Without a number, the page of the opened pair.
  #pageFor(number) {
    const opened = () => this.#rows.findIndex((row) => this.#opened.has(this.#data.pairs.id[row]));
    const page = parseInt(number, 10) || Math.floor(opened() / PAGE_ROWS) + 1;
    return Math.min(Math.max(page, 1), this.#pages);
  }

  #canTurn(step) {
    return this.#page + step >= 1 && this.#page + step <= this.#pages;
  }

  async #turn(step) {
    if (!this.#canTurn(step)) return;
    await this.#address.change({ page: String(this.#page + step), pair: "", at: "pairs" });
    const bar = byId("choice").getBoundingClientRect().bottom;
    scrollBy(0, Math.min(byId("pair-status").getBoundingClientRect().top - bar, 0));
  }

  #drawPage(filters) {
    const first = (this.#page - 1) * PAGE_ROWS;
    const page = this.#rows.slice(first, first + PAGE_ROWS);
    this.#table.tBodies[0].replaceChildren(...page.map((row) => this.#line(row)));
    // Not `disabled`, which would take the keyboard's focus away on the last page.
    byId("previous").ariaDisabled = !this.#canTurn(-1);
    byId("next").ariaDisabled = !this.#canTurn(1);
    byId("pair-status").textContent = this.#status(first, page.length, filters);
  }

  // Paper has no controls, so this says all that chose the rows.
  #status(first, shown, filters) {
    const { name, task, prompt, model, pairs, finds } = this.#data;
    const [from, to, found, held, all] = [
      first + 1, first + shown, this.#rows.length, pairs.id.length, task.pairs,
    ].map(whole.format);
    const quoted = (parts) => parts.filter(([, value]) => value).map(([key, value]) => `${key} “${value}”`).join(", ");
    const label = (id) => byId(id).parentElement.firstChild.textContent.trim().toLowerCase();
    const asked = quoted(FILTERS.map((id) => [label(id), filters[id] && (byId(id).selectedOptions?.[0].text ?? filters[id])]));
    const none = task.masked && !finds ? "No pseudonym matches" : "No pair matches";
    const range = shown ? `${from} to ${to} of ${found}, by ${this.#order.column.heading}` : none;
    return [
      `${quoted([["Task", name], ["prompt", prompt], ["model", model]])}: ${range}.`,
      asked && `Filtered from ${held} by ${asked}.`,
      held !== all && `This page holds ${held} of the task's ${all} pairs.`,
    ].filter(Boolean).join(" ");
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
      cells.push(element("td", { class: "answer" }, answerText(this.#data.answers[0], row)));
    }
    return element("tr", {}, ...cells);
  }

  #opener(row) {
    const id = this.#data.pairs.id[row];
    const attributes = { type: "button", "aria-expanded": "false", "aria-label": `Pair ${id}`, "data-row": row };
    const button = element("button", attributes, String(id));
    button.addEventListener("click", () => {
      if (!this.#opened.delete(id)) this.#opened.add(id);
      this.#address.change({ pair: [...this.#opened].join("-"), page: String(this.#page), at: "pairs" });
    });
    return button;
  }

  #drawOpened() {
    const drawOne = async (button) => {
      const [line, row] = [button.closest("tr"), Number(button.dataset.row)];
      const opens = this.#opened.has(this.#data.pairs.id[row]);
      if (String(opens) === button.ariaExpanded) return;
      button.ariaExpanded = opens;
      if (!opens) return line.nextElementSibling.remove();
      const cell = element("td", { colspan: line.cells.length });
      line.after(element("tr", { class: "opened" }, cell));
      cell.append(await pairDetails(this.#data, row));
    };
    return Promise.all(Array.from(this.#table.querySelectorAll("[data-row]"), drawOne));
  }
}
