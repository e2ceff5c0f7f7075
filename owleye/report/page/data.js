import { byId } from "./elements.js";

const packed = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));

// What `rendering.py` put into the page.
export const data = await new Response(unpacked).json();
export const terms = data.terms;
