// Draws a flame graph on a canvas, root at the top. The mouse or the arrow keys choose a box.
//
// Each box is a branch of a tree: {site, value, depth, parent, children}. The site has the box's
// label, the value gives its width, and the children are sorted with the widest first.

const ROW_HEIGHT = 20, NARROWEST = 1.5;
const MOST_LEVELS = 200; // below the zoomed box; canvases cannot be made much taller
const MOST_ANCESTORS = 12;
const FLAME_FONT = '12px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

// Every box is opaque and light, so that its label can be read on a dark page too.
const INK = '#24170d', SOFT_INK = '#3d2c1f', DIMMED = '#d3d0cb', MARKED = '#f0a6fb';

const KINDS = {
  python: {title: 'Python', hue: 8, spread: 38, saturation: 92},
  native: {title: 'native', hue: 195, spread: 25, saturation: 62},
  builtin: {title: 'built-in', hue: 172, spread: 16, saturation: 48},
  jit: {title: 'JIT', hue: 105, spread: 40, saturation: 48},
  kernel: {title: 'kernel', hue: 262, spread: 25, saturation: 62},
  marker: {hue: 35, spread: 0, saturation: 10},
};

// Functions of one file share a hue.
function kindColour({kind, group = kind, name = kind}) {
  const {hue, spread, saturation} = KINDS[kind];
  return `hsl(${hue + spread * scatter(group)} ${saturation}% ${73 + 7 * scatter(name)}%)`;
}

function changeColour({before, after}) {
  const change = (after - before) / Math.max(before, after, 1);
  const strength = Math.abs(change) ** 0.6;
  return `hsl(${change > 0 ? 4 : 212} ${change ? 30 + 58 * strength : 0}% ${88 - 15 * strength}%)`;
}

// In a narrow box, a method's own name says more than its class.
function abridged({name, kind}, room) {
  if (name.length <= room) return name;
  const own = kind === 'python' ? name.slice(name.lastIndexOf('.') + 1) : name;
  return own.length <= room ? own : `${own.slice(0, room - 1)}…`;
}

class Flame {
  // `look` has colour(branch), describe(branch), which gives lines of text, and choose(branch).
  constructor(look) {
    this.look = look;
    this.canvas = make('canvas', {role: 'application', tabIndex: 0,
      ariaLabel: 'Flame graph. The arrow keys move from box to box, and Enter chooses one.'});
    this.spoken = make('div', {className: 'note spoken', ariaLive: 'polite'});
    this.scroller = make('div', {className: 'flame'}, this.canvas);
    this.element = make('div', {}, this.scroller, this.spoken);
    explain(this.canvas, event => this.at(event) && look.describe(this.at(event).branch));
    this.canvas.onclick = event => this.at(event) && look.choose(this.at(event).branch);
    this.canvas.onkeydown = event => this.press(event);
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    new ResizeObserver(() => this.width !== this.canvas.clientWidth && this.draw())
      .observe(this.scroller);
  }

  // `zoomDepth` is the depth of the box that was zoomed in on. Its ancestors are drawn dimmed.
  show(root, zoomDepth = 0) {
    Object.assign(this, {root, zoomDepth, cursor: null});
    this.scroller.scrollTop = 0;
    this.draw();
  }

  at({offsetX, offsetY}) {
    const level = this.levels[Math.floor(offsetY / ROW_HEIGHT)];
    return level?.find(({x, width}) => offsetX >= x && offsetX < x + width);
  }

  press(event) {
    const row = this.levels.findIndex(level => level.some(({branch}) => branch === this.cursor));
    const level = this.levels[row], index = level.findIndex(({branch}) => branch === this.cursor);
    const under = ({x, width}) => level[index].x < x + width - 0.01;
    const moves = {
      ArrowLeft: level[index - 1], ArrowRight: level[index + 1],
      ArrowUp: this.levels[row - 1]?.find(under),
      ArrowDown: this.levels[row + 1]?.find(box => !row || box.branch.parent === this.cursor),
    };
    if (event.altKey || !(event.key in moves || event.key === 'Enter' || event.key === ' ')) return;
    event.preventDefault();
    if (!(event.key in moves)) return this.look.choose(this.cursor);
    this.cursor = moves[event.key]?.branch ?? this.cursor;
    this.scroller.scrollTop = (row + 1) * ROW_HEIGHT - this.scroller.clientHeight / 2;
    this.draw();
  }

  layOut() {
    const scale = this.width / this.root.value;
    this.levels = [];
    let level = [{branch: this.root, x: 0, width: this.width}];
    for (let depth = 0; level.length && depth < this.zoomDepth + MOST_LEVELS; depth++) {
      if (!depth || depth >= this.zoomDepth - MOST_ANCESTORS) this.levels.push(level);
      level = level.flatMap(({branch: parent, x}) => {
        const boxes = [];
        for (const branch of parent.children) {
          const width = branch.value * scale;
          if (!(width >= NARROWEST)) break;
          boxes.push({branch, x, width});
          x += width;
        }
        return boxes;
      });
    }
    const boxes = this.levels.flat();
    if (!boxes.some(({branch}) => branch === this.cursor)) {
      this.cursor = (boxes.find(({branch}) => branch.depth === this.zoomDepth) ?? boxes[0]).branch;
    }
  }

  draw() {
    if (!this.root) return;
    this.width = this.canvas.clientWidth;
    this.layOut();
    const height = this.levels.length * ROW_HEIGHT;
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.canvas.style.height = `${height}px`;
    const pen = this.canvas.getContext('2d');
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FLAME_FONT;
    const letter = pen.measureText('m').width;
    const cursor = this.canvas.matches(':focus-visible') && this.cursor;
    this.spoken.textContent =
      cursor ? this.look.describe(cursor).filter(line => line).join(' · ') : '';
    this.levels.forEach((level, row) => level.forEach(box =>
      this.drawBox(pen, box, row * ROW_HEIGHT, letter, box.branch === cursor)));
  }

  drawBox(pen, {branch, x, width}, y, letter, hasCursor) {
    const {name, where} = branch.site, colour = this.look.colour(branch);
    pen.fillStyle = branch.depth < this.zoomDepth && colour !== MARKED ? DIMMED : colour;
    pen.beginPath();
    pen.roundRect(x, y, width - (width > 3 ? 1 : 0.5), ROW_HEIGHT - 1, width > 8 ? 3 : 0);
    pen.fill();
    if (hasCursor) {
      Object.assign(pen, {strokeStyle: INK, lineWidth: 2});
      pen.strokeRect(x + 2, y + 2, Math.max(width - 5, 1), ROW_HEIGHT - 5);
    }
    const room = Math.floor((width - 9) / letter);
    if (room < 3) return;
    pen.fillStyle = INK;
    pen.fillText(abridged(branch.site, room), x + 5, y + 14, width - 9);
    const file = where.slice(where.lastIndexOf('/') + 1);
    const used = file && name.length + file.length < room && pen.measureText(`${name} `).width;
    if (used && used + file.length * letter < width - 9) {
      pen.fillStyle = SOFT_INK;
      pen.fillText(file, x + 5 + used, y + 14, width - 9 - used);
    }
  }
}
