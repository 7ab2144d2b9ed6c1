import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dialog, field, json } from "../../lib/ui.js";

// saveScenario has the server write the call beside its file. With no file, the browser downloads it.
export function saveScenario(id, file) {
  const name = h("input", { name: "name", required: true, value: id, autocomplete: "off" });
  dialog({
    title: "Save as scenario", action: "Save",
    body: [
      h("p.muted", "A scenario plays this call again as a test, with no model and no backend. Secrets are replaced."),
      field("Name", name, file && `It goes in the folder "scenarios", beside ${file.path}.`),
    ],
    async submit() {
      const saved = await post(`/try/${encodeURIComponent(id)}/scenario`, { name: name.value.trim().replace(/\.ya?ml$/, "").replace(/\s+/g, "-") });
      const path = saved.path ?? download(`${name.value.trim()}.yaml`, saved.yaml);
      dialog({
        title: "Saved, and it passes",
        body: [
          saved.departure && h("p.notice.warn", `It is not quite the same as the call: ${saved.departure}.`),
          h("div.field", h("span", "Run it with"), json(`offstage test ${/^[\w./-]+$/.test(path) ? path : JSON.stringify(path)}`),
            file?.built_in && h("small", "If it is not installed, write ", h("code", "go run ./cmd/offstage"), " for ", h("code", "offstage"), ".")),
          h("div.field", h("span", path), json(saved.yaml)),
        ],
      });
    },
  });
  name.select();
}

function download(name, text) {
  h("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "application/yaml" })) }).click();
  return name;
}
