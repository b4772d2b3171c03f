# shellcheck shell=bash
# Installs what ./dev needs: Debian's packages, npm's, and in .tools/ a few from conda-forge.

tools=${ANYSHAPE_TOOLS:-$PWD/.tools}
# shellcheck disable=SC2034  # ./dev uses it
python_bin=$tools/python/bin
python_packages=(python=3.12 pip numpy onnx onnxscript onnxruntime pytorch-cpu pytest ruff mypy scikit-build-core)

fail() {
    echo "dev: $*" >&2
    exit 1
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "dev: this is not Debian, so see to it that there are equivalents of: $*" >&2
        return
    fi
    local package missing=() root=()
    for package; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "dev: installing ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get update -qq >&2
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# need_conda FOLDER PACKAGES...: an environment, made again when its list of packages changes.
need_conda() {
    local folder=$1
    shift
    [ "$(cat "$folder/.packages" 2>/dev/null)" != "$*" ] || return 0
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        fail "Debian lacks $*. To get them from conda-forge, install micromamba, mamba or conda."
    echo "dev: installing $* into $folder" >&2
    rm -rf "$folder"
    "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$folder/.packages"
}

need_c_tools() {
    need_packages gcc libc6-dev cmake ninja-build
}

need_js_tools() {
    printf '%s\n' v20.19 "$(node --version 2>/dev/null)" | sort --version-sort --check=quiet ||
        fail "Node 20.19 or later is needed for this; \`./dev demo\` and the C library need none"
    need_packages emscripten
    [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund >&2
}

# Without a GPU, the tests still compile every kernel and run it on the emulator, which needs NVRTC and headers.
need_cuda_headers() {
    local toolkit
    for toolkit in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda /usr; do
        [ ! -f "$toolkit/include/nvrtc.h" ] || return 0
    done
    need_conda "$tools/cuda" cuda-version=13 cuda-nvrtc-dev cuda-cudart-dev cuda-crt
    export CUDA_HOME=$tools/cuda/targets/x86_64-linux
}

need_field_libraries() {
    need_packages libfftw3-dev liblapacke-dev
}

# The provider needs the headers, and the test of its C example the library.
need_onnxruntime() {
    [ -z "${ONNXRUNTIME_ROOT:-}" ] || return 0
    need_conda "$tools/onnxruntime" 'onnxruntime-cpp=1.24.2=*_cpu'
    export ONNXRUNTIME_ROOT=$tools/onnxruntime
}

need_test_tools() {
    need_packages g++ binutils git python3 pkg-config chromium librsvg2-bin
    need_field_libraries
    need_onnxruntime
    need_conda "$tools/python" "${python_packages[@]}"
}

# A compiler that links against glibc 2.28, and the tools that build a wheel and confirm its tag.
need_wheel_tools() {
    local platform
    platform=linux-$(uname -m | sed s/x86_64/64/)
    need_conda "$tools/wheel" python=3.12 pip scikit-build-core auditwheel patchelf \
        "gcc_$platform=13" "sysroot_$platform=2.28"
}

need_lint_tools() {
    need_packages git clang-format clang-tidy shellcheck
    need_field_libraries
    need_onnxruntime
    need_conda "$tools/python" "${python_packages[@]}"
}
