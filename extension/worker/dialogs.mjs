// The dialogs of the user's own extensions. In a pane one waits for a person; with no screen the keeper declines it.
import { core } from "../../npm/index.js";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("./link.mjs").Link} link
 */
export function reportDialogs(pi, link) {
  const told = new Set();
  pi.on("ui_prompt_start", ({ kind, title = kind }) => {
    const key = `${link.active?.assignment} ${title}`;
    const state = link.settings.declinesDialogs ? "declined" : "open";
    if (state === "declined" && told.has(key)) return;
    told.add(key);
    void link.request({ do: "dialog", state, title: core.lastWords(title) });
  });
  pi.on("ui_prompt_end", () => {
    if (!link.settings.declinesDialogs) void link.request({ do: "dialog", state: "closed", title: "" });
  });
}
