// Only a file that Pi's loader translates can import the running Pi; Node would load a second one from node_modules.
// Translating is slow, so only this file and the entries are translated. The loader leaves every .mjs file to Node,
// which evaluates it once for the process: state at the top of one outlives /reload.
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import { provide } from "./pi-modules.mjs";

provide(agent, ai, tui);
