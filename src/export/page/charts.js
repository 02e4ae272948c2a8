// The heat map of which opcode follows which, and latency histograms.

const HEAT_SIDE = 20;
const HEAT_RANGE = 1000; // shades are logarithmic, and span counts that differ by this factor

function heatMap(pairs) {
  const counts = new Map(), heat = new Map();
  const add = (map, key, count) => map.set(key, (map.get(key) ?? 0) + count);
  for (const {first, second, count} of pairs) {
    add(counts, `${first}\0${second}`, count);
    add(heat, first, count);
    add(heat, second, count);
  }
  const names = [...heat.keys()].sort((a, b) => heat.get(b) - heat.get(a)).slice(0, HEAT_SIDE);
  const most = largest([...counts.values()], count => count), total = sum(pairs, row => row.count);

  const cell = (first, second) => {
    const count = counts.get(`${first}\0${second}`) ?? 0;
    const element = make('div', {className: 'cell'});
    const shade = Math.max(0.1, 1 + Math.log(count / most) / Math.log(HEAT_RANGE));
    if (count) {
      element.style.background = `color-mix(in srgb, var(--accent) ${100 * shade}%, var(--hover))`;
    }
    return explain(element, () => [printable(`${first} → ${second}`),
      `${counted(count, 'time')}, ${showShare(count, total)} of all pairs`]);
  };
  const grid = make('div', {className: 'heat'}, make('div'),
    names.map(name => make('div', {className: 'column'}, make('span', {}, printable(name)))),
    names.flatMap(first => [make('div', {className: 'row'}, printable(first)),
      ...names.map(second => cell(first, second))]));
  grid.style.gridTemplateColumns = `max-content repeat(${names.length}, minmax(16px, 56px))`;
  const longest = Math.min(40, largest(names, name => name.length));
  grid.style.setProperty('--labels', `${2 + longest * Math.sin(55 * Math.PI / 180)}ch`);
  return make('div', {className: 'scroll'}, grid);
}

// Adds the empty bins, which a recording leaves out. Bins are 1 ns wide up to 16 ns; from there on,
// each range from one power of two to the next is split into eight.
function withGaps(bins) {
  const counts = new Map(bins.map(bin => [bin.min_ns, bin.count])), all = [];
  for (let from = bins[0].min_ns, width = 1; from <= bins.at(-1).min_ns; from += width) {
    while (from >= width * 16) width *= 2;
    all.push({from, below: from + width, count: counts.get(from) ?? 0});
  }
  return all;
}

const MOST_BARS = 96;

function histogram(recorded) {
  let bins = withGaps(recorded);
  while (bins.length > MOST_BARS) {
    bins = bins.flatMap((bin, i, all) => i % 2 ? [] : {
      from: bin.from, below: (all[i + 1] ?? bin).below, count: bin.count + (all[i + 1]?.count ?? 0),
    });
  }
  const most = largest(bins, bin => bin.count), total = sum(bins, bin => bin.count);
  const bar = ({from, below, count}) => {
    const fill = make('i');
    fill.style.height = count ? `max(2px, ${100 * count / most}%)` : '0';
    return explain(make('div', {}, fill), () => [`${showTime(from)} to ${showTime(below)}`,
      `${showCount(count)} of ${showCount(total)}, ${showShare(count, total)}`]);
  };
  const steps = [6, 5, 4, 3, 2].find(n => bins.length % n === 0 || bins.length > 8 * n) ?? 1;
  const ticks = Array.from({length: steps + 1}, (_, i) =>
    bins[Math.round(i * bins.length / steps)]?.from ?? bins.at(-1).below);
  return [make('div', {className: 'bins'}, bins.map(bar)),
    make('div', {className: 'axis note'}, ticks.map(ns => make('span', {}, showTime(ns))))];
}
