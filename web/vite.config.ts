import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the page work from any folder of any host.
  base: "./",
  worker: { format: "es" },
  build: {
    outDir: "../js/dist/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    // The notices of the bundled packages. js/build.js adds the rest.
    license: { fileName: "licenses.md" },
    rolldownOptions: { output: { postBanner: "/*! The licenses of this code are in ../licenses.md */" } },
  },
});
