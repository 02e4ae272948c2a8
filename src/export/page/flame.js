// Draws a tree of Branches on a canvas, root at the top, and zooms on a click.

const ROW_HEIGHT = 20, NARROWEST = 1.5;
const MOST_LEVELS = 200; // below the zoomed box; canvases cannot be made much taller
const MOST_ANCESTORS = 12;
const FLAME_FONT = '12px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

const KINDS = {
  python: {title: 'Python', hue: 8, spread: 38, saturation: 92},
  native: {title: 'native', hue: 195, spread: 25, saturation: 62},
  jit: {title: 'JIT', hue: 105, spread: 40, saturation: 48},
  kernel: {title: 'kernel', hue: 262, spread: 25, saturation: 62},
  marker: {hue: 35, spread: 0, saturation: 10},
};

function scatter(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 8) / 2 ** 24;
}

// Functions of one file share a hue.
function kindColour({kind, group = kind, name = kind}) {
  const {hue, spread, saturation} = KINDS[kind];
  return `hsl(${hue + spread * scatter(group)} ${saturation}% ${68 + 9 * scatter(name)}%)`;
}

function changeColour({before, after}) {
  const change = (after - before) / Math.max(before, after), strength = Math.abs(change) ** 0.6;
  return `hsl(${change > 0 ? 4 : 212} ${change ? 30 + 58 * strength : 0}% ${88 - 22 * strength}%)`;
}

// In a narrow box, a method's own name says more than its class.
function abridged({name, kind}, room) {
  if (name.length <= room) return name;
  const own = kind === 'python' ? name.slice(name.lastIndexOf('.') + 1) : name;
  return own.length <= room ? own : `${own.slice(0, room - 1)}…`;
}

class Flame {
  // `look` has colour(branch), describe(branch) and onzoom(branch).
  constructor(look) {
    this.look = look;
    this.canvas = make('canvas', {role: 'img', ariaLabel: 'Flame graph'});
    this.element = make('div', {className: 'flame'}, this.canvas);
    explain(this.canvas, event => this.at(event) && look.describe(this.at(event)));
    this.canvas.onclick = event => this.at(event) && this.zoom(this.at(event));
    new ResizeObserver(() => this.width !== this.canvas.clientWidth && this.draw())
      .observe(this.element);
  }

  setRoot(root) {
    this.root = root;
    this.zoom(root);
  }

  zoom(branch) {
    this.focus = branch;
    tip.hidden = true;
    this.draw();
    this.element.scrollTop = 0;
    this.look.onzoom(branch);
  }

  at({offsetX, offsetY}) {
    const level = this.levels[Math.floor(offsetY / ROW_HEIGHT)];
    return level?.find(({x, width}) => offsetX >= x && offsetX < x + width)?.branch;
  }

  layOut() {
    const above = [], scale = this.width / this.focus.value;
    for (let branch = this.focus.parent; branch; branch = branch.parent) {
      if (above.length < MOST_ANCESTORS || !branch.parent) above.unshift(branch);
    }
    this.levels = above.map(branch => [{branch, x: 0, width: this.width, faint: true}]);
    let level = [{branch: this.focus, x: 0, width: this.width}];
    for (let depth = 0; level.length && depth < MOST_LEVELS; depth++) {
      this.levels.push(level);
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
  }

  draw() {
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
    this.levels.forEach((level, row) =>
      level.forEach(box => this.drawBox(pen, box, row * ROW_HEIGHT, letter)));
  }

  drawBox(pen, {branch, x, width, faint}, y, letter) {
    const {name, where, found} = branch.site;
    pen.globalAlpha = found ? 1 : faint || this.searching ? 0.55 : 1;
    pen.fillStyle = found ? '#e879f9' : this.look.colour(branch);
    pen.beginPath();
    pen.roundRect(x, y, width - (width > 3 ? 1 : 0.5), ROW_HEIGHT - 1, width > 8 ? 3 : 0);
    pen.fill();
    const room = Math.floor((width - 9) / letter);
    if (room < 3) return;
    pen.globalAlpha = 1;
    pen.fillStyle = '#24170d';
    pen.fillText(abridged(branch.site, room), x + 5, y + 14, width - 9);
    const file = where.slice(where.lastIndexOf('/') + 1);
    const used = file && name.length + file.length < room && pen.measureText(`${name} `).width;
    if (used && used + file.length * letter < width - 9) {
      pen.globalAlpha = 0.55;
      pen.fillText(file, x + 5 + used, y + 14, width - 9 - used);
    }
  }
}
