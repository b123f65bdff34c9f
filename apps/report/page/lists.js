// What JavaScript's arrays lack.

const itself = (item) => item;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const highest = (items, value) => items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);
const median = (numbers) => [...numbers].sort((a, b) => a - b)[Math.floor(numbers.length / 2)];
/** "node2" comes before "node10". */
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** A function that leaves out the words with which all of `names` begin and end, if a name is longer than `room`. */
function shortener(names, room) {
  if (names.length < 2 || names.every((name) => name.length <= room)) return (name) => name;
  const split = (name) => name.match(/\p{L}+|\d+|./gsu) ?? [];
  const words = names.map(split);
  const fewest = words.reduce((least, { length }) => Math.min(least, length), Infinity);
  const shared = (at) => words.every((one) => one.at(at) === words[0].at(at));
  let [head, tail] = [0, 0];
  while (head < fewest - 1 && shared(head)) head++;
  while (head + tail < fewest - 1 && shared(-1 - tail)) tail++;
  return (name) => split(name).slice(head, -tail || undefined).join("");
}
