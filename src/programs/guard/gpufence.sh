# Points docker at gpufence's guard, for logins: those that pam_slurm_adopt has put into a job can
# use it, and others are told to start one. Whoever can use the engine itself is left to that.
# shellcheck shell=sh
if [ -S /run/gpufence/docker.sock ] && [ -z "${DOCKER_HOST-}" ] &&
    { [ ! -w /var/run/docker.sock ] || grep -qE 'slurmstepd\.scope/|/job_[0-9]' /proc/self/cgroup; }; then
    export DOCKER_HOST=unix:///run/gpufence/docker.sock DOCKER_BUILDKIT=0
fi
