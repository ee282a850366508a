// The texts: unpacking them (see archive.py), and showing one.

const blocks = new Map();

async function unpacked([block, place]) {
  if (!blocks.has(block)) {
    const bytes = unencoded(data.blocks[block]);
    blocks.set(block, new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json());
  }
  return (await blocks.get(block))[place];
}

// A response with its scores, and with its texts. A prompt or question is put together from its paragraphs.
async function unpackedSide(place) {
  if (!place) return null;
  const side = { ...(await unpacked(place)) };
  for (const part of ["prompt", "question"].filter((key) => key in side)) {
    side[part] = (await Promise.all(side[part].map(unpacked))).join("\n\n");
  }
  for (const part of ["reasoning", "response"].filter((key) => key in side)) side[part] = await unpacked(side[part]);
  return side;
}

function passage(className, language, content) {
  const node = element("div", "text " + className);
  for (const part of content) node.append(part);
  if (!node.textContent) node.append(element("span", "gap", "empty"));
  node.dir = "auto";
  if (names.has(language)) node.lang = language; // Chinese and Japanese draw the same character differently
  return node;
}
