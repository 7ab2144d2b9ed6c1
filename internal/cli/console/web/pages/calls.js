// Calls: the list, or with an id in the path, one call.
import { styles } from "../lib/dom.js";
import { showCall } from "./calls/call.js";
import { showList } from "./calls/list.js";

await styles(import.meta.resolve("./calls.css"));

export default (root, page) => (page.path[0] ? showCall(root, page.path[0], page) : showList(root, page));
