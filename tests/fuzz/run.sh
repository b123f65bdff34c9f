#!/bin/bash
# run.sh [TARGET] [SECONDS]: builds the fuzzer in build/fuzz and runs one target, or each in turn.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
inputs=tests/fuzz/inputs build=build/fuzz

mapfile -t targets < <(ls $inputs)
if [[ ${1:-} && ! $1 =~ ^[0-9]+$ ]]; then
  [[ -d $inputs/$1 ]] || { echo "dev: '$1' is not one of ${targets[*]}" >&2 && exit 2; }
  targets=("$1")
  shift
fi
seconds=${1:-60}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || { echo "dev: '$seconds' is not a number of seconds" >&2 && exit 2; }

checks='-fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all -gline-tables-only'
[[ -e $build/build.ninja ]] || CC=clang-22 CXX=clang++-22 meson setup $build -Dfuzz=true -Doptimization=1 \
  -Dunity=on -Dunity_size=100 \
  -Db_lundef=false -Dcpp_args="$checks -D_GLIBCXX_ASSERTIONS" -Dcpp_link_args=-fsanitize=address,undefined >&2

ninja -C $build -j 1 tests/fuzz/fuzzer >&2

export UBSAN_OPTIONS=print_stacktrace=1
for target in "${targets[@]}"; do
  mkdir -p "$build/corpus/$target"
  log=$build/$target.log
  if ! FUZZ_TARGET=$target $build/tests/fuzz/fuzzer -max_total_time="$seconds" -print_funcs=0 -max_len=8192 -timeout=10 \
    -malloc_limit_mb=64 -artifact_prefix="$build/$target-" "$build/corpus/$target" "$inputs/$target" 2>"$log"; then
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    echo "dev: $target found a fault. Once it is fixed, give its input a telling name in $inputs/$target" >&2
    exit 1
  fi
  echo "$target: $(grep DONE "$log")"
done
