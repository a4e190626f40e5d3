// A figure at every dot that it has, over the page.

function offerEnlarging() {
  const dialog = byId("enlarged");
  for (const figure of document.querySelectorAll("figure:has(img)")) {
    const picture = figure.querySelector("img");
    const enlarge = () => {
      dialog.querySelector("h3").textContent = figure.querySelector("h3").textContent;
      dialog.querySelector(".scroll").replaceChildren(element("img", { src: picture.src, alt: picture.alt }));
      dialog.showModal();
    };
    const button = figure.querySelector(".enlarge");
    button.hidden = false;
    for (const opener of [button, picture]) opener.addEventListener("click", enlarge);
  }
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target.matches("button")) dialog.close();
  });
}
