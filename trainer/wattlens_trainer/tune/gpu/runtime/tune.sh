# Builds, checks and times versions of a port. Each call leaves what it found in trial/.
#   FOUND_ARCH=... FOUND_NAME=... tune.sh prepare
#   tune.sh edges|full NAME
#   tune.sh time NAME HAS_SENSOR LIMIT_S [call]
# shellcheck shell=sh disable=SC1091,SC2034,SC2086,SC2154
export LC_ALL=C
exec 8>&1
RESULTS=$PWD/trial
mode=$1 version=$2 has_sensor=$3 limit_s=$4 with_call=$5
. ./wattlens/settings.sh
. ./wattlens/tools.sh
. ./wattlens/functions.sh
# It leaves the project's flags in "$@".
. ./definitions.sh
. ./stages.sh
rm -rf trial && mkdir trial
find_tools

if [ "$mode" = prepare ]; then
    GPU_ARCH=$FOUND_ARCH GPU_NAME=$FOUND_NAME
    [ -z "$CPP_LIBRARY" ] || [ -n "$CXX" ] || fail "the loop is C++, but the board has no C++ compiler; install g++"
    choose_place
    choose_flags "$@"
    build_timing
    mv timing default
    choose_windows --describe
    sampled sleep "$COUNT_S"
    cp results/flags.txt results/where.txt trial/
    for variable in GPU_ARCH libraries opencv_includes opencv_libraries threads SETTLE_S COUNT_S; do
        eval "value=\$$variable"
        printf "%s='%s'\n" "$variable" "$value"
    done >prepared.sh
    exit 0
fi

. ./prepared.sh
IFS= read -r where <results/where.txt

# In a shell of its own, as a build that fails ends its shell.
build_version() (
    cp "$version.port" "$PORT" && { [ ! -e "$version.emulated" ] || cp "$version.emulated" emulated.cpp; } &&
        build_port && link "$version"
) 8>&1

# The two compilers may only have fused different operations.
matches_exactly() (
    rm -rf exact && mkdir exact && cp -R ./*.h ./*.c* ./*.o ./*.txt "$version".* emulation exact/ && cd exact || exit
    exact=-ffp-contract=off
    each_subject build_subject -O1 $exact $opencv_includes
    build_version && $RUNNER "./$version" "$mode" records && { [ "$mode" != full ] || cp chosen.txt ..; }
) 8>&1

run_version() {
    if [ "$mode" != time ]; then
        $RUNNER "./$version" "$mode" trial/records
        status=$?
        # A variant gets a second try only where the default port needed one: a race may not show twice.
        if [ $status = 3 ] && { [ "$version" = default ] || [ -e "rounding.$mode" ]; } &&
            grep -q '"differs"' trial/records && matches_exactly >/dev/null 2>&1; then
            status=0
            touch trial/rounding "rounding.$mode"
        fi
        return $status
    elif [ "$has_sensor" = 1 ]; then
        rm -f sampler.input
        sampled $RUNNER "./$version" time trial/windows "$SETTLE_S" "$COUNT_S" "$limit_s" "$has_sensor" $with_call
    else
        # Long enough for a GPU's clocks to rise, though not for a sensor.
        $RUNNER "./$version" time trial/windows "${WATTLENS_SETTLE_S:-0.05}" "${WATTLENS_COUNT_S:-0.1}" "$limit_s" "$has_sensor" $with_call
    fi
}

if [ -x "$version" ] || build_version >trial/log 2>&1; then
    run_version 2>trial/log
    echo $? >trial/status
else
    echo unbuilt >trial/status
fi
