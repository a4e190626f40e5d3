// The view is all that a reader has chosen. The address holds it, so that a link, a reload and Back
// give the same one. Controls only ask for a change; whatever they show is set from the view.

const VIEW = ["task", "prompt", "model", "variant", "search", "relation", "outcome", "together", "sort", "page", "pair", "at"];

function viewOf(hash) {
  const text = hash.slice(1);
  return text.includes("=") ? Object.fromEntries(new URLSearchParams(text)) : { at: text };
}

const hashOf = (view) => `#${new URLSearchParams(VIEW.filter((key) => view[key]).map((key) => [key, view[key]]))}`;

// By section, since what stands above it may grow or shrink.
function readingPlace() {
  const sections = Array.from(document.querySelectorAll("main section"));
  const section = sections.findLast((s) => s.getBoundingClientRect().top < innerHeight / 2) ?? sections[0];
  return { id: section.id, top: section.getBoundingClientRect().top };
}

const returnTo = ({ id, top }) => scrollBy(0, byId(id).getBoundingClientRect().top - top);

function goToSection(id) {
  const section = byId(id);
  if (!section) return;
  section.scrollIntoView();
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  if (id === "pairs") document.querySelector(".opened")?.previousElementSibling.scrollIntoView({ block: "center" });
}

class Address {
  #draw;
  #shareable;
  #view = {};
  #isDrawn = false;
  #lastKeys;
  #links = new Map(Array.from(document.querySelectorAll('a[href^="#"]'), (link) => [link, link.hash.slice(1)]));

  // `draw` shows a view and gives it back as it was understood. `shareable` is its part for a link.
  follow(draw, shareable) {
    [this.#draw, this.#shareable] = [draw, shareable];
    history.scrollRestoration = "manual"; // The browser would scroll before the pairs are drawn.
    let settling;
    addEventListener("scroll", () => {
      clearTimeout(settling);
      settling = setTimeout(() => this.#followReader(), 150);
    });
    addEventListener("popstate", () => {
      clearTimeout(settling);
      this.#arrive();
    });
    for (const link of this.#links.keys()) {
      link.addEventListener("click", async (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        this.#newEntry();
        if (await this.#show(this.#viewBehind(link))) goToSection(this.#view.at);
      });
    }
    this.#arrive();
  }

  // Typing a search is one step back, however many letters it has.
  async change(changes) {
    const keys = Object.keys(changes).join();
    if (!("search" in changes && !("task" in changes) && keys === this.#lastKeys)) this.#newEntry();
    this.#lastKeys = keys;
    const place = readingPlace();
    const shown = this.#show({ ...this.#view, at: place.id, ...changes });
    returnTo(place);
    await shown;
  }

  async #arrive() {
    const { view, place } = history.state ?? {};
    this.#lastKeys = null;
    if (!(await this.#show(view ?? viewOf(location.hash)))) return;
    if (place) returnTo(place);
    else goToSection(this.#view.at);
  }

  #newEntry() {
    this.#lastKeys = null;
    this.#keepPlace();
    history.pushState(history.state, "");
  }

  // A copied link leads to the section that is being read.
  #followReader() {
    const place = readingPlace();
    if (this.#isDrawn) this.#view = { ...this.#view, at: scrollY ? place.id : "" };
    const [view, link] = this.#isDrawn ? [{ view: this.#view }, hashOf(this.#shareable(this.#view))] : [];
    history.replaceState({ ...history.state, ...view, place }, "", link);
  }

  #keepPlace() {
    history.replaceState({ ...history.state, place: readingPlace() }, "");
  }

  #viewBehind(link) {
    const { task } = link.dataset;
    return { ...(task ? { task } : this.#view), at: this.#links.get(link) };
  }

  // False if the reader has chosen again meanwhile.
  async #show(wanted) {
    [this.#view, this.#isDrawn] = [wanted, false];
    const view = await this.#draw(wanted);
    if (this.#view !== wanted) return false;
    [this.#view, this.#isDrawn] = [view, true];
    history.replaceState({ ...history.state, view }, "", hashOf(this.#shareable(view)));
    for (const link of this.#links.keys()) link.href = hashOf(this.#shareable(this.#viewBehind(link)));
    return true;
  }
}
