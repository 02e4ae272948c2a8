// The state of the view (zoom, search, sorting, selection) is kept in the fragment of the page's
// address and nowhere else, so a link, a reload and Back all show the same. A control only changes
// the address. Whatever depends on the address, the control included, is then redrawn from it.

const address = {
  values: new URLSearchParams(location.hash.slice(1)),
  followers: [],

  get(key, fallback = '') {
    return this.values.get(key) ?? fallback;
  },

  flag(key, fallback = false) {
    return this.get(key, fallback ? '1' : '0') === '1';
  },

  // A value of null removes its key. With `replace`, no entry is added to the history.
  set(changes, replace = false) {
    const before = `${this.values}`;
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) this.values.delete(key);
      else this.values.set(key, value);
    }
    if (`${this.values}` === before) return;
    history[replace ? 'replaceState' : 'pushState'](null, '', `#${this.values}`);
    this.tell();
  },

  // `inputs()` returns a list of values. Runs `action` with them now, and again after each change
  // of the address that makes one of them different.
  follow(inputs, action) {
    let seen;
    const follower = () => {
      const now = inputs();
      if (seen?.every((value, i) => value === now[i])) return;
      seen = now;
      action(...now);
    };
    this.followers.push(follower);
    follower();
  },

  // A link to the present view with one value changed.
  linkWith(key, value) {
    const values = new URLSearchParams(this.values);
    values.set(key, value);
    return `#${values}`;
  },

  tell() {
    tip.hidden = true;
    this.followers.forEach(follower => follower());
  },
};

addEventListener('popstate', () => {
  address.values = new URLSearchParams(location.hash.slice(1));
  address.tell();
});

// Autocomplete is off, or a reload would restore a control's last value over the address's.
const control = (tag, key, properties, ...children) =>
  make(tag, {name: key.split('.').at(-1), autocomplete: 'off', ...properties}, ...children);

// `choices` are [value, text]. The menu's `chosen()` returns `fallback` unless the address has one
// of those values.
function menu(key, label, choices, fallback) {
  const select = control('select', key, {ariaLabel: label, hidden: choices.length < 2},
    choices.map(([value, text]) => make('option', {value}, text)));
  const values = new Set(choices.map(([value]) => value));
  select.chosen = () => values.has(address.get(key, null)) ? address.get(key) : fallback;
  select.onchange = () => address.set({[key]: select.value === fallback ? null : select.value});
  address.follow(() => [select.chosen()], value => { select.value = value; });
  return select;
}

function toggle(key, label, fallback = false) {
  const box = control('input', key, {type: 'checkbox'});
  box.onchange = () => address.set({[key]: box.checked === fallback ? null : Number(box.checked)});
  address.follow(() => [address.flag(key, fallback)], checked => { box.checked = checked; });
  return make('label', {}, box, label);
}

// One search is one step in the history, however many keys it takes.
function searchBox(key, placeholder) {
  const box = control('input', key, {type: 'search', placeholder, ariaLabel: placeholder});
  box.oninput = () =>
    address.set({[key]: box.value || null}, Boolean(box.value && address.get(key)));
  address.follow(() => [address.get(key)], text => { if (box.value !== text) box.value = text; });
  return box;
}
