// A colour for each class, as in Mien's plots: Okabe and Ito's, which stay distinct to colour-blind eyes.

const KNOWN = new Map([
  ["neutral", "#8c8c8c"],
  ["anger", "#d55e00"],
  ["disgust", "#009e73"],
  ["fear", "#cc79a7"],
  ["happiness", "#e69f00"],
  ["sadness", "#0072b2"],
  ["surprise", "#56b4e9"],
]);
const SPARE = ["#14b0b0", "#f07b32", "#6f7cf5", "#8fb021", "#c765d9", "#b88a5c"];

export function classColor(name, classes) {
  const unknown = classes.filter((each) => !KNOWN.has(each));
  return KNOWN.get(name) ?? SPARE[Math.max(0, unknown.indexOf(name)) % SPARE.length];
}
