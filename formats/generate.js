// Usage: node generate.js OUTPUT_DIR
const fs = require("node:fs");
const path = require("node:path");
const compiler = require("kaitai-struct-compiler");
const yaml = require("yaml");

const load = (id) => yaml.parse(fs.readFileSync(path.join(__dirname, `${id}.ksy`), "utf8"));

async function generate(output) {
  const ids = fs.readdirSync(__dirname).filter((name) => name.endsWith(".ksy")).map((name) => path.parse(name).name);
  // The compiler imports sibling parsers as top-level modules; ours live in a package.
  const sibling = new RegExp(`^import (${ids.join("|")})$`, "gm");
  fs.mkdirSync(output, { recursive: true });
  fs.writeFileSync(path.join(output, "__init__.py"), '"""Generated from formats/ by `make parsers`. Do not edit."""\n');
  for (const id of ids) {
    const files = await compiler.compile("python", load(id), { importYaml: async (name) => load(name) }, false);
    fs.writeFileSync(path.join(output, `${id}.py`), files[`${id}.py`].replace(sibling, "from . import $1"));
  }
}

generate(process.argv[2]).catch((error) => {
  console.error(String(error));
  process.exit(1);
});
