// Moves between screens by adding one whole address to the history, as a link does.
// `st.switch_page` first writes the next query onto the old path, which Back then lands on.
window.sitelens ??= (() => {
  const made = new Set();

  function open(address, replace) {
    history[replace ? "replaceState" : "pushState"]({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  }

  // Streamlit's menu has the same fault, and a link in our own HTML would reload everything.
  document.addEventListener("click", (click) => {
    const link = click.target.closest("a[href]:not([download])");
    const elsewhere = click.ctrlKey || click.metaKey || click.shiftKey || click.altKey;
    if (link?.origin !== location.origin || link.target === "_blank" || elsewhere) return;
    click.preventDefault();
    // The menu must still see its click, to close itself on a narrow screen.
    if (link.closest("[data-testid=stMain]")) click.stopPropagation();
    open(link.href, false);
  }, true);

  // The element that asks for a move may be drawn again, so each move is made once.
  return {
    move({ id, address, replace }) {
      if (!made.has(id)) open(address, replace);
      made.add(id);
    },
  };
})();
