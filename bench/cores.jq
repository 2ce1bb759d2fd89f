# The table and the verdict of bench/cores, from a list of {policy, level, own, stock}: one for each seed of each row.

def total(figure): map(figure) | add;
def gain: total(.own.useful) / total(.stock.useful);
def hundredths: . * 100 | round | "\(. / 100 | floor).\(. % 100 + 100 | tostring[1:])";

def row:
    (map([.] | gain) | "\(min | hundredths) to \(max | hundredths)") as $range
    | [.[0].policy, .[0].level, "\(100 * total(.own.useful) / length | round)%", "\(gain | hundredths) (\($range))",
        total(.own.completed), "\(map(.own.longest_wait) | max | round) min", total(.own.refused), total(.own.killed)]
    | "| \(join(" | ")) |";

def misses:
    {busy: 1, mixed: 1.35, idle: 1.6}[.[0].level] as $target
    | "Missed for \(.[0].level) jobs: " + (
        (select(gain < $target) | "useful GPU time is \(gain) of stock's, under \($target)"),
        (select(any(.own.useful < .stock.useful)) | "a seed has less useful GPU time than stock"),
        (select(any(.own.refused > .stock.refused)) | "more jobs were refused than on stock"),
        (select(any(.own.killed > .stock.killed)) | "more jobs were killed than on stock"),
        (select(any(.own.longest_wait > 2 * .stock.longest_wait)) | "a job waited twice as long as any on stock"));

[to_entries | group_by(.value | [.policy, .level]) | sort_by(.[0].value.policy == "recommended", .[0].key)[] | map(.value)]
| "| Policy | CPU use | Useful GPU time | Times stock's | Completed | Longest wait | Refused | Killed |",
    "|---|---|---|---|---|---|---|---|",
    (.[] | row),
    ([.[] | select(.[0].policy == "recommended") | misses + "\n"] | select(length > 0) | add | halt_error(1))
