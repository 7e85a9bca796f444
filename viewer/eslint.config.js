import js from "@eslint/js";
import typescript from "typescript-eslint";

const markup = "Users' text must stay text: build elements instead.";

export default typescript.config(js.configs.recommended, typescript.configs.strict, {
  rules: {
    // Tests run partly in Node and partly in the page; the type checker covers the source.
    "no-undef": "off",
    "no-restricted-syntax": [
      "error",
      { selector: "JSXIdentifier[name='dangerouslySetInnerHTML']", message: markup },
      { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/]", message: markup },
    ],
  },
});
