// The address says what the page shows: #anchor?condition=…&language=…&rows.table-grid=…&sort.table-grid=….
// So a view survives a reload or Back, and can be sent to someone else. `rows=…` filters the table at the anchor.

const browsable = data?.views.length > 0;

function parsed(hash) {
  const [, escaped, query] = /^#?([^?]*)\??(.*)$/s.exec(hash);
  const anchor = new URLSearchParams(`=${escaped}`).get(""); // unlike decodeURIComponent, this takes a stray %
  const entries = [...new URLSearchParams(query)].map(([key, value]) => [key === "rows" ? `rows.${anchor}` : key, value]);
  const those = (test) => Object.fromEntries(entries.filter(([key]) => test(key)));
  return { anchor, view: those((key) => MENUS.includes(key)), tables: those((key) => /^(rows|sort)\./.test(key)) };
}

function written({ anchor, view, tables }) {
  const query = new URLSearchParams(Object.entries({ ...view, ...tables }).filter(([, value]) => value)).toString();
  return `#${anchor}${query && "?"}${query}`;
}

// Note in the address what the reader has changed.
function remember(change) {
  const now = parsed(location.hash);
  history.replaceState({ seen: true }, "", written({ ...now, ...change, tables: { ...now.tables, ...change.tables } }));
}

// Show what the address says. The browser itself restores the scroll position of an entry that was seen before.
function follow() {
  const { anchor, view, tables } = parsed(location.hash);
  const found = !browsable || drawAsked(view);
  arrangeTables(tables);
  const lost = byId("no-anchor");
  lost.textContent = `The link names “${anchor}”, which this page does not have.`;
  lost.hidden = !anchor || Boolean(byId(anchor));
  const target = anchor ? (byId(anchor) ?? lost) : found ? null : byId("responses");
  if (!target) return;
  target.closest("details")?.setAttribute("open", "");
  if (!history.state?.seen) target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true }); // so that Tab goes on from here
  history.replaceState({ seen: true }, "");
}

// A link keeps the tables as they are, but for the one that it leads to. If it names no view, it keeps that too.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const [now, next] = [location.hash, link.getAttribute("href")].map(parsed);
  const tables = { ...now.tables, [`rows.${next.anchor}`]: "", ...next.tables };
  history.pushState(null, "", written({ ...next, view: next.view.condition ? next.view : now.view, tables }));
  follow();
});

// Once the reader has scrolled away from the address's anchor, it names what is in sight, so that a copy opens there.
function noteScroll() {
  const box = byId(parsed(location.hash).anchor)?.getBoundingClientRect();
  if (!box || (box.top < innerHeight && box.bottom > innerHeight / 4)) return;
  const parts = [...document.querySelectorAll("main :is(section, figure, details)[id]")];
  const inSight = parts.findLast((part) => part.offsetHeight && part.getBoundingClientRect().top < innerHeight / 2);
  if (inSight) remember({ anchor: (inSight.matches("details:not([open])") ? inSight.closest("section") : inSight).id });
}

let resting;
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(noteScroll, 200);
});

if (data) byId("no-responses").hidden = browsable;
if (browsable) startMenus((anchor, view) => remember({ anchor, view }));
startTables((anchor, tables) => remember({ anchor, tables }));
addEventListener("hashchange", follow);
addEventListener("pageshow", follow);
