// The one dialog: text that scrolls, and choices that stay in view, at any size of terminal.

import { core } from "../../npm/index.js";
import { matchesKey, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "../pi-modules.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("@earendil-works/pi-coding-agent").Theme} Theme
 * @typedef {object} Content
 * @property {string} title
 * @property {string} [text]
 * @property {string[]} [choices]
 * @property {number} [selected]
 * @property {string} [hint]
 * @property {string[]} [keys] Further keys that close the panel.
 * @property {boolean} [mustRead] Enter turns the page until all of the text has been shown.
 * @property {(line: string) => Parameters<Theme["fg"]>[0] | undefined} [colour]
 * @property {(index: number) => string} [describe] The text for the selected choice.
 * @typedef {{ index: number, key: string }} Answer
 */

const FRAME_COLUMNS = 4;
const WIDEST = 120;

/** @param {string} text */
const safe = (text) => core.printable(text).replaceAll("\t", "    ");

class Panel {
  #top = 0;
  #page = 1;
  #unread = true;
  /** @type {{ text: string, width: number, lines: string[] } | undefined} */
  #wrapped;

  /**
   * @param {import("@earendil-works/pi-tui").TUI} tui
   * @param {Theme} theme
   * @param {Content} content
   * @param {(answer: Answer | undefined) => void} done
   */
  constructor(tui, theme, content, done) {
    this.tui = tui;
    this.theme = theme;
    this.content = content;
    this.done = done;
    this.index = content.selected ?? 0;
  }

  /** @param {number} width */
  #lines(width) {
    const { describe, colour, text: fixed = "" } = this.content;
    const text = describe?.(this.index) ?? fixed;
    if (this.#wrapped?.text !== text || this.#wrapped.width !== width) {
      const wrap = (/** @type {string} */ line) => {
        const name = colour?.(line);
        return wrapTextWithAnsi(name ? this.theme.fg(name, line) : line, width);
      };
      this.#wrapped = { text, width, lines: text ? safe(text).split("\n").flatMap(wrap) : [] };
    }
    return this.#wrapped.lines;
  }

  /** @param {number} outer */
  render(outer) {
    const { theme, content } = this;
    const { choices = [] } = content;
    const width = Math.max(1, outer - FRAME_COLUMNS);
    const lines = this.#lines(width);
    const hint = wrapTextWithAnsi(
      content.hint ?? (choices.length ? "↑↓ move · Enter choose · Esc cancel" : "↑↓ PgUp PgDn scroll · Esc close"),
      width,
    );
    const room = Math.max(2, this.tui.terminal.rows - 3 - hint.length);
    const listed = Math.min(choices.length, Math.max(room - lines.length, Math.ceil(room / 2)));
    this.#page = Math.max(1, room - listed);
    this.#top = Math.max(0, Math.min(this.#top, lines.length - this.#page));
    const below = Math.max(0, lines.length - this.#top - this.#page);
    this.#unread &&= below > 0;
    const first = Math.max(0, Math.min(this.index - (listed >> 1), choices.length - listed));
    const list = choices.slice(first, first + listed).map((choice, offset) => {
      const label = safe(choice).replaceAll("\n", " ");
      return first + offset === this.index ? theme.fg("accent", `→ ${label}`) : `  ${label}`;
    });
    const edge = (/** @type {string} */ text) => theme.fg("border", text);
    const row = (/** @type {string} */ line) => `${edge("│")} ${truncateToWidth(line, width, "…", true)} ${edge("│")}`;
    /** @type {(left: string, label: string, right: string) => string} */
    const rule = (left, label, right) => {
      const shown = truncateToWidth(label && ` ${label} `, width, "…");
      return edge(`${left}─`) + theme.bold(shown) + edge("─".repeat(width + 1 - visibleWidth(shown)) + right);
    };
    const text = lines.slice(this.#top, this.#top + this.#page).map(row);
    const divider = lines.length ? [rule("├", below ? `${below} more lines: PgDn` : "", "┤")] : [];
    return [
      rule("╭", safe(content.title), "╮"),
      ...(content.describe ? [...list.map(row), ...divider, ...text] : [...text, ...divider, ...list.map(row)]),
      ...hint.map((line) => row(theme.fg("dim", line))),
      rule("╰", listed < choices.length ? `${this.index + 1}/${choices.length}` : "", "╯"),
    ];
  }

  /** @param {string} input */
  handleInput(input) {
    const { choices = [], keys = [], mustRead } = this.content;
    const is = (/** @type {string[]} */ ...names) =>
      names.some((name) => matchesKey(input, /** @type {Parameters<typeof matchesKey>[1]} */ (name)));
    const step = is("up", "k") ? -1 : is("down", "j") ? 1 : 0;
    const key = [...keys, "enter"].find((name) => is(name));
    if (is("escape", "ctrl+c", "q")) this.done(undefined);
    else if (is("pageDown", "space") || (key && mustRead && this.#unread && this.index === 0)) this.#top += this.#page;
    else if (key) this.done({ index: this.index, key });
    else if (is("pageUp")) this.#top -= this.#page;
    else if (is("home", "end")) this.#top = is("home") ? 0 : Infinity;
    else if (choices.length) this.index = (this.index + step + choices.length) % choices.length;
    else this.#top += step;
    this.tui.requestRender();
  }

  invalidate() {
    this.#wrapped = undefined;
  }
}

/**
 * Shows a panel until it is answered. Outside Pi's own screen, the client's plain dialogs stand in for it.
 * @param {Context} ctx
 * @param {Content} content
 * @param {{ signal?: AbortSignal, opened?: (panel: Panel) => void }} [options]
 * @returns {Promise<Answer | undefined>}
 */
export async function panel(ctx, content, { signal, opened } = {}) {
  const { title, text, choices } = content;
  if (!ctx.hasUI)
    throw new Error("This needs the user's answer, and this Pi has no screen. Use the pi-tmux-agents command.");
  if (ctx.mode !== "tui") {
    const message = safe([title, text].filter(Boolean).join("\n"));
    if (!choices) return void ctx.ui.notify(message, "info");
    const index = choices.indexOf((await ctx.ui.select(message, choices, { signal })) ?? "");
    return index < 0 ? undefined : { index, key: "enter" };
  }
  return ctx.ui.custom(
    (tui, theme, _keys, done) => {
      const shown = new Panel(tui, theme, content, done);
      const cancel = () => done(undefined);
      signal?.addEventListener("abort", cancel);
      opened?.(shown);
      return Object.assign(shown, { dispose: () => signal?.removeEventListener("abort", cancel) });
    },
    { overlay: true, overlayOptions: { width: WIDEST }, blocked: choices && { kind: "question", message: title } },
  );
}

/**
 * The value of the chosen `[label, value]`.
 * @template T
 * @param {Context} ctx
 * @param {Omit<Content, "choices">} content
 * @param {[string, T][]} choices
 * @param {AbortSignal} [signal]
 */
export async function choose(ctx, content, choices, signal) {
  const answer = await panel(ctx, { ...content, choices: choices.map(([label]) => label) }, { signal });
  return answer && choices[answer.index][1];
}

/**
 * A question to which Enter alone answers no.
 * @param {Context} ctx @param {string} title @param {string} text @param {AbortSignal} [signal]
 */
export const confirm = async (ctx, title, text, signal) =>
  (await panel(ctx, { title, text, choices: ["No", "Yes"] }, { signal }))?.index === 1;
