import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the page work from any folder of any host.
  base: "./",
  worker: { format: "es" },
  build: {
    outDir: "../js/dist/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
  },
});
