const MOST_PRINTED_ROWS = 12;

// Paper cannot be unfolded, so the short tables of results are opened for it.
function unfoldForPaper() {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = Array.from(document.querySelectorAll(":is(#tables, #mitigations) details:not([open])")).filter(
      (folded) =>
        folded.querySelectorAll("tbody tr:is([data-main], :not(.not-chosen))").length <= MOST_PRINTED_ROWS,
    );
    for (const folded of opened) folded.open = true;
  });
  addEventListener("afterprint", () => {
    for (const folded of opened) folded.open = false;
  });
}

offerDownloads();
offerEnlarging();
unfoldForPaper();
if (byId("tasks")) {
  const tasks = new Map(JSON.parse(byId("tasks").textContent));
  const address = new Address();
  const list = new PairList(tasks, address);
  listenToChoice(address);
  address.follow(
    (view) => list.show({ ...view, ...showChoice(tasks, view) }),
    (view) => list.shareable(view),
  );
}
