// An entry, which Pi's loader translates. See ../pi.js before adding to it.
import "../pi.js";

export { default } from "./main.mjs";
