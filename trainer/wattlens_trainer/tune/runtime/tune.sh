# Builds, checks and times variants. Each call leaves what it found in trial/, as NAME.status and the like.
#   tune.sh prepare
#   tune.sh MODE TRIALS LIMIT_S STEP_S HAS_SENSOR NAME...
# shellcheck shell=sh disable=SC1091,SC2086,SC2154
export LC_ALL=C
exec 8>&1
RESULTS=$PWD/trial
. ./wattlens/settings.sh
. ./wattlens/tools.sh
. ./wattlens/functions.sh
. ./stages.sh
. ./definitions.sh
rm -rf trial && mkdir trial

with_flags() {
    while IFS= read -r flag; do [ -z "$flag" ] || set -- "$@" "$flag"; done <results/flags.txt
    "$@"
}

# Both sides are built alike.
compile() { with_flags $COMPILER $LANGUAGE -w $openmp $exact $opencv_includes -c "$1" -o "$2"; }

# It runs in a subshell, which keeps the limit to itself.
build_variant() {
    # shellcheck disable=SC3045
    [ "$step_s" = 0 ] || ulimit -t "$step_s"
    compile "$1.$SUFFIX" "$1.o" &&
        with_link_flags $COMPILER $openmp "$1.o" $others trial.o replay.o tune.o layout.o windows.o \
            -Xlinker $dropping -o "$1" $opencv_libraries -lm
}

# Threads that spin at a barrier take a time slice for each step of a loop, where cores are shared.
checked() { OMP_WAIT_POLICY=passive $RUNNER "./$name" check "trial/$name.checks" "$step_s"; }

timed() {
    rm -f sampler.input
    if [ "$has_sensor" = 1 ]; then
        sampled $RUNNER "./$name" "$mode" "$trials" "trial/$name.windows" "$SETTLE_S" "$COUNT_S" "$limit_s"
        status=$?
        mv trial/power.txt "trial/$name.power"
        return $status
    fi
    $RUNNER "./$name" "$mode" "$trials" "trial/$name.windows" 0.005 "$QUICK_COUNT_S" "$limit_s"
}

dropping=--gc-sections
[ "$(uname)" != Darwin ] || dropping=-dead_strip

if [ "$1" = prepare ]; then
    [ -n "$COMPILER" ] || fail "the loop is C++, but the board has no C++ compiler; install g++"
    with_project_flags choose_flags
    echo 'int main(void) { _Pragma("omp parallel") {} return 0; }' >threads.c
    openmp=''
    for flag in -fopenmp-simd -fopenmp; do ! compiles $CC $flag threads.c -o threads || openmp=$flag; done
    [ "$USES_OPENCV" != 1 ] || find_opencv
    build "wattlens's own code" $CC -std=gnu11 -O2 -w -c trial.c replay.c tune.c layout.c &
    own=$!
    others='' started=$(date +%s)
    for file in subject*.c*; do
        build "the loop, taken out of its program," compile "$file" "${file%.*}.o"
        [ "${file%.*}" = subject ] || others="$others ${file%.*}.o"
    done
    build_s=$(($(date +%s) - started))
    wait $own || exit
    choose_windows --describe
    sampled sleep "$COUNT_S"
    printf '%s\n' "$openmp" >trial/openmp.txt
    cp results/flags.txt trial/
    printf '%s\n' "openmp='$openmp' others='$others' SETTLE_S=$SETTLE_S COUNT_S=$COUNT_S BUILD_S=$build_s" \
        "opencv_includes='$opencv_includes' opencv_libraries='$opencv_libraries'" >prepared.sh
    exit 0
fi

. ./prepared.sh
mode=$1 trials=$2 limit_s=$3 step_s=$4 has_sensor=$5
shift 5
# A slow board, or heavy headers, make every build and check slow.
[ "$step_s" = 0 ] || step_s=$((step_s + 2 * BUILD_S))
[ "$mode" != exact ] || exact=-ffp-contract=off
for name; do
    [ -x "$name" ] || build_variant "$name" >"trial/$name.log" 2>&1 &
done
wait
for name; do
    if [ ! -x "$name" ]; then
        status=unbuilt
    elif [ "$mode" = time ] && ! checked 2>"trial/$name.log"; then
        status=crashed
    elif grep -qs '"differs"' "trial/$name.checks"; then
        status=3
    else
        timed 2>"trial/$name.log"
        status=$?
    fi
    echo "$status" >"trial/$name.status"
done
