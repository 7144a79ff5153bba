#!/usr/bin/env bash
# Runs Lanework's GPU tests, examples and benchmarks on a machine with no Rust.
set -u
usage() {
  cat >&2 <<USAGE
usage: run.sh tests [FILTER]         the tests for CUDA
       run.sh vulkan [FILTER]        the tests for Vulkan
       run.sh sanitize [FILTER]      the tests for CUDA, under compute-sanitizer
       run.sh example NAME [ARGS]
       run.sh bench [ARGS]
A test program is stopped after LANEWORK_TEST_SECONDS (300).
USAGE
  exit 2
}

# Unpacks once, under a name that changes with the archive.
archive=$(dirname "$0")/programs.tar.xz
programs=$(dirname "$0")/programs-$(cksum <"$archive" | cut -d' ' -f1)
if [ ! -d "$programs" ]; then
  partial=$(mktemp -d "$programs.XXXXXX") && tar -xJf "$archive" -C "$partial" && mv "$partial" "$programs" || exit
fi
if ptxas=$(command -v ptxas); then export LANEWORK_PTXAS=${LANEWORK_PTXAS:-$ptxas}; fi

# tests DEVICE_PATTERN FILTER [WRAPPER...]
tests() {
  local device=$1 filter=$2 passed=0 failed=0 program names good log impossible='^$'
  shift 2
  log=$(mktemp "$programs/log.XXXXXX")
  [ "$(nvidia-smi -L | grep -c '^GPU')" -ge 2 ] || impossible='two CUDA devices'
  for program in "$programs"/tests/*; do
    [[ $program != *.so ]] || continue
    mapfile -t names < <("$program" --list --ignored | sed -n 's/: test$//p')
    [ ${#names[@]} -gt 0 ] || continue
    # Naming the ignored tests runs none of them, and prints what each needs.
    mapfile -t names < <("$program" --exact "${names[@]}" | grep -E "$device" | grep -Ev "$impossible" |
      sed -n 's/^test \([^ ]*\) .*\.\.\. ignored.*/\1/p' | grep -F -- "$filter")
    [ ${#names[@]} -gt 0 ] || continue
    echo "== $(basename "$program")"
    timeout -k 5 "${LANEWORK_TEST_SECONDS:-300}" "$@" "$program" --ignored --exact "${names[@]}" 2>&1 |
      tee "$log"
    local status=${PIPESTATUS[0]}
    good=$(sed -n 's/^test result: [^0-9]*\([0-9]*\) passed.*/\1/p' "$log" | tail -n 1)
    # A program that crashes or hangs prints no count, and a sanitizer fails one whose tests all passed.
    local bad=$((${#names[@]} - ${good:-0}))
    passed=$((passed + ${good:-0}))
    failed=$((failed + (bad == 0 && status != 0 ? 1 : bad)))
  done
  echo "$passed passed, $failed failed"
  [ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
}

case ${1:-} in
  tests) tests 'cuda|CUDA device' "${2:-}" ;;
  vulkan) tests 'wgpu|vulkan|as_apple' "${2:-}" ;;
  sanitize) tests 'cuda|CUDA device' "${2:-}" compute-sanitizer --error-exitcode 1 --report-api-errors no ;;
  example) [ $# -ge 2 ] || usage; exec "$programs/examples/$2" "${@:3}" ;;
  bench) exec "$programs/lanework-bench" --baselines "$programs/baselines" "${@:2}" ;;
  *) usage ;;
esac
