// The maps of the language answered in and thought in, for a condition and its baseline.

const data = JSON.parse(byId("data").textContent);
const names = new Map(data?.languages);
const nameOf = (code) => names.get(code) ?? code;
const SIGNS = new Map([["answer only", "bare"], ["unidentified", "?"]]); // columns that are no language
const BEFORE = "before:"; // in the name of a kind: it is asked of the baseline's response
const VERBS = { answered: "answered in", thought: "thought in" };

const isFaithful = (asked, code) => asked === code || data.faithful.some(([a, b]) => a === asked && b === code);

function squares(kind, group, condition) {
  return data.maps[kind]
    .filter((row) => row[0] === group && row[1] === condition)
    .map(([, , asked, code, responses, share]) => ({ asked, code, responses, share }));
}

// A square links to the responses that it counts. `side` is "before" for the baseline's map, else "after".
function square(found, kind, side, chosen) {
  if (!found) return element("td", "");
  const { asked, code, responses, share } = found;
  const percent = 100 * share;
  const link = element("a", "", percent < 1 ? "<1" : percent > 99 && share < 1 - 1e-9 ? ">99" : percent.toFixed(0));
  const show = `${side === "before" ? BEFORE : ""}${kind}:${code}`;
  link.href = `#responses?${new URLSearchParams({ group: chosen.group, condition: chosen.condition, language: asked, show })}`;
  link.title = `Asked in ${nameOf(asked)}, ${VERBS[kind]} ${nameOf(code)}: ${percent.toFixed(1)}% (${grouped(responses)})`;
  link.dataset.count = responses;
  const cell = element("td", isFaithful(asked, code) ? "kept" : "drifted", link);
  cell.style.setProperty("--share", share);
  cell.classList.toggle("strong", share > 0.65);
  cell.classList.toggle("chosen", asked === chosen.language && show === chosen.show);
  return cell;
}

// A map as a picture of its own, in the light colours whatever the page's are.
function mapPicture(table, title) {
  const [SIDE, LINE, LEFT, TOP] = [34, 22, 110, 44];
  function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }
  const width = Math.max(LEFT + SIDE * (table.rows[0].cells.length - 1), 7 * title.length, 6 * NOTE.length, 400) + 16;
  const height = TOP + LINE * (table.rows.length + (NOTE ? 1 : 0)) + 8;
  const svg = shape("svg", { width, height, "font-family": "sans-serif", "font-size": 12 }, shape("rect", { width, height, fill: "white" }));
  svg.append(shape("text", { x: 8, y: 18, "font-weight": "bold" }, title));
  svg.append(shape("text", { x: 8, y: 35, "font-size": 11 }, "In percent of each row, which is a language asked. Orange is drift."));
  if (NOTE) svg.append(shape("text", { x: 8, y: height - 12, "font-size": 11, "font-style": "italic" }, NOTE));
  for (const row of table.rows) {
    for (const cell of row.cells) {
      const [x, y] = [LEFT + SIDE * (cell.cellIndex - 1), TOP + LINE * row.rowIndex];
      if (cell.tagName === "TD") {
        const fill = { kept: "#0b62a4", drifted: "#be4600" }[cell.classList[0]] ?? "#c8d0da";
        svg.append(shape("rect", { x, y, width: SIDE - 1, height: LINE - 1, fill, opacity: 0.2 + 0.8 * cell.style.getPropertyValue("--share") }));
      }
      const place = cell.cellIndex ? { x: x + SIDE / 2, "text-anchor": "middle" } : { x: 8 };
      svg.append(shape("text", { ...place, y: y + 15, fill: cell.classList.contains("strong") ? "white" : "black" }, cell.textContent));
    }
  }
  return `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

async function asPng(svg) {
  const picture = Object.assign(new Image(), { src: svg });
  await picture.decode();
  const canvas = Object.assign(element("canvas"), { width: 3 * picture.width, height: 3 * picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

function saveButtons(table, title, stem) {
  const buttons = Object.entries({ SVG: (svg) => svg, PNG: asPng }).map(([label, convert]) => {
    const button = Object.assign(element("button", "save", label), { title: "Save this map" });
    button.addEventListener("click", async () => {
      Object.assign(element("a"), { href: await convert(mapPicture(table, title)), download: `${stem}.${label.toLowerCase()}` }).click();
    });
    return button;
  });
  return element("span", "buttons", ...buttons);
}

function drawMaps(holder, kind, view, chosen) {
  const sides = Object.entries({ before: view.baseline, after: view.condition }).map(([side, condition]) => ({
    side,
    condition,
    found: squares(kind, view.group, condition),
  }));
  const used = new Set(sides.flatMap(({ found }) => found.flatMap(({ asked, code }) => [asked, code])));
  const codes = [...names.keys(), ...SIGNS.keys()].filter((code) => used.has(code));
  const maps = sides.map(({ side, condition, found }) => {
    const headers = codes.map((code) => Object.assign(element("th", "", SIGNS.get(code) ?? code), { title: nameOf(code) }));
    const lines = codes.filter((code) => found.some(({ asked }) => asked === code)).map((asked) => {
      const line = new Map(found.filter((one) => one.asked === asked).map((one) => [one.code, one]));
      return element("tr", "", element("th", "t", nameOf(asked)), ...codes.map((code) => square(line.get(code), kind, side, chosen)));
    });
    const table = element("table", "map", element("thead", "", element("tr", "", element("th", ""), ...headers)), element("tbody", "", ...lines));
    const group = byId("group").length > 1 ? ` (${view.group})` : "";
    const buttons = saveButtons(table, `${condition}${group}: the language ${VERBS[kind]}`, fileName(kind, byId("group").length > 1 ? view.group : "", condition));
    return element("div", "", element("div", "map-title", element("h3", "", condition), buttons), element("div", "scroll", table));
  });
  holder.querySelectorAll(".scroll").forEach((box) => overflows.unobserve(box));
  holder.replaceChildren(...maps);
  holder.querySelectorAll(".scroll").forEach(signOverflow);
  return used.size > 0;
}
