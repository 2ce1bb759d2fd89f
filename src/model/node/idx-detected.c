/*
 * slurmd makes one list of the GPUs that are declared and one of those that are detected. It gives
 * each detected GPU a declared type, pairs the lists, and sorts the result: first by file, then by
 * the GPU's own position in its Links. A gres.conf line that finds no pair is kept, and has only
 * the Links that it states. tests/lab/numbering.bats compares all this with a real slurmd.
 */
#include "model/node/idx-detected.h"

#include "base/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define NO_LINKS G_MAXINT64

#define SORTS_BY_LINKS GF_RELEASE(21, 8, 0)
#define PAIRS_FROM_LOWEST GF_RELEASE(22, 5, 0)
/* Before, Slurm works a profile's name out from its memory: NVML's 3g.40gb can be its 3g.39gb. */
#define TAKES_PROFILE_FROM_NVML GF_RELEASE(23, 2, 6)
/* Before, an instance has Links, and its position in them is its index within its GPU. */
#define INSTANCES_HAVE_NO_LINKS GF_RELEASE(23, 2, 7)
#define ASKS_INTEL_FOR_BUS_ORDER GF_RELEASE(23, 2, 7)

/* An item of either list. */
typedef struct {
    char *type;      /* of a detected GPU, at first its name; NULL if that is not known */
    char *file;      /* as slurmd spells it; NULL for a GPU that only slurm.conf declares */
    gint64 position; /* in its Links, or NO_LINKS */
    GfSlot slot;
    gboolean is_taken;
} Item;

typedef struct {
    const GfMachine *machine;
    const char *method;
    GfRelease release;
    gboolean unknown_names_fit; /* whether a GPU of unknown name is taken to be of any type */
} Reading;

static void item_free(gpointer data)
{
    Item *item = data;
    g_free(item->type);
    g_free(item->file);
    g_free(item);
}

/* Takes `type` and `file`. */
static void add_item(GPtrArray *items, char *type, char *file, gint64 position, GfSlot slot)
{
    Item *item = g_new(Item, 1);
    *item = (Item){type, file, position, slot, FALSE};
    g_ptr_array_add(items, item);
}

static char *spell_model(const GfGpu *gpu)
{
    /* That is what a driver calls a card that is newer than itself. */
    if (!gpu || !gpu->model || g_str_equal(gpu->model, "Unknown"))
        return NULL;
    return g_strdelimit(g_ascii_strdown(gpu->model, -1), " ", '_');
}

/* Slurm's name for a GPU, such as "nvidia_a100-sxm4-40gb" or "nvidia_a100_3g.20gb"; or NULL. */
static char *name_gpu(const GfMachine *machine, const GfGpu *gpu, GfRelease release)
{
    if (!gpu->parent)
        return spell_model(gpu);
    g_autofree char *own = spell_model(gpu);
    g_autofree char *card = spell_model(gf_machine_gpu(machine, gpu->parent));
    const char *profile = own ? strstr(own, "mig_") : NULL;
    if (!card || !profile || gf_release_before(release, TAKES_PROFILE_FROM_NVML))
        return NULL;
    return g_strdup_printf("%.*s_%s", (int)strcspn(card, "-"), card, profile + strlen("mig_"));
}

gboolean gf_autodetect_matches(const GfMachine *machine, const char *type, const GfGpu *gpu)
{
    g_autofree char *name = name_gpu(machine, gpu, GF_RELEASE_UNKNOWN);
    return !type || !name || strcasestr(name, type);
}

static gboolean is_detected(const GfMachine *machine, const char *method, const GfGpu *gpu)
{
    switch (gpu->vendor) {
    case GF_VENDOR_NVIDIA:
        if (g_str_equal(method, "nvidia"))
            return !gpu->parent;
        return g_str_equal(method, "nvml") && !gf_machine_is_split(machine, gpu);
    case GF_VENDOR_AMD:
        return g_str_equal(method, "rsmi");
    case GF_VENDOR_INTEL:
        return g_str_equal(method, "oneapi");
    default:
        return FALSE;
    }
}

gboolean gf_idx_detects_any(const GfMachine *machine, const char *method)
{
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (is_detected(machine, method, gpu))
            return TRUE;
    return FALSE;
}

/*
 * The vendors' libraries count by PCI address, and a card's partitions in the machine's order.
 * `nvml_index` will not do: inside a confined job, NVML counts only that job's GPUs.
 */
static gint64 rank_on_bus(const GfMachine *machine, const GfGpu *gpu)
{
    gint64 rank = 0;
    gboolean is_past = FALSE;
    GF_FOREACH (const GfGpu, other, machine->gpus) {
        is_past |= other == gpu;
        int order = g_strcmp0(other->pci, gpu->pci);
        rank += other->vendor == gpu->vendor && !other->parent && (order ? order < 0 : !is_past);
    }
    return rank;
}

static gint64 rank_among_siblings(const GfMachine *machine, const GfGpu *instance)
{
    gint64 rank = 0;
    GF_FOREACH (const GfGpu, other, machine->gpus) {
        if (other == instance)
            break;
        rank += g_strcmp0(other->parent, instance->parent) == 0;
    }
    return rank;
}

static gint64 detected_position(const Reading *reading, const GfGpu *gpu)
{
    if (g_str_equal(reading->method, "nvidia"))
        return NO_LINKS;
    if (!gpu->parent)
        return rank_on_bus(reading->machine, gpu);
    if (!gf_release_before(reading->release, INSTANCES_HAVE_NO_LINKS))
        return NO_LINKS;
    return gpu->mig_index != GF_UNKNOWN ? gpu->mig_index
                                        : rank_among_siblings(reading->machine, gpu);
}

static GPtrArray *list_detected(const Reading *reading)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(item_free);
    GF_FOREACH (const GfGpu, gpu, reading->machine->gpus) {
        if (!is_detected(reading->machine, reading->method, gpu))
            continue;
        char *file = gpu->parent && gpu->instance_device
                         ? g_strjoin(",", gpu->parent, gpu->instance_device, gpu->device, NULL)
                         : g_strdup(gpu->device);
        add_item(items, name_gpu(reading->machine, gpu, reading->release), file,
                 detected_position(reading, gpu), (GfSlot){NULL, gpu->device, gpu});
    }
    return items;
}

/* Slurm ignores Links that do not have exactly one -1. */
static gint64 stated_position(const GfGresRecord *record)
{
    const GfPair *pair = gf_statement_find(record->statement, "Link");
    g_autoptr(GPtrArray) links = gf_text_words(
        gf_pair_value(pair ? pair : gf_statement_find(record->statement, "Links")), ",");
    gint64 position = NO_LINKS;
    GF_FOREACH (const char, link, links) {
        if (g_str_equal(link, "-1") && position == NO_LINKS)
            position = link_index;
        else if (gf_text_number(link) == GF_UNKNOWN && !g_str_equal(link, "-2"))
            return NO_LINKS;
    }
    return position;
}

static GPtrArray *list_declared(const GPtrArray *listed, const GArray *wants, guint detected)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(item_free);
    gboolean has_types = FALSE;
    for (guint w = 0; w < wants->len; w++) {
        const GfWant *want = &g_array_index(wants, GfWant, w);
        has_types |= want->type != NULL;
        for (gint64 i = 0; i < MIN(want->count, detected); i++)
            add_item(items, g_strdup(want->type), NULL, NO_LINKS, (GfSlot){0});
    }
    GF_FOREACH (const GfSlot, slot, listed) {
        const GfGresRecord *record = slot->record;
        /* A line for one device is compared as it was typed, brackets and all. */
        add_item(items, g_strdup(has_types ? record->type : NULL),
                 g_strdup(record->count == 1 ? record->file->value : slot->file),
                 stated_position(record), *slot);
    }
    return items;
}

/* Numbers compare by value, or digit by digit if one starts with 0. strverscmp() differs there. */
static int compare_paths(const char *a, const char *b)
{
    for (;; a++, b++) {
        size_t in_a = strspn(a, DIGITS), in_b = strspn(b, DIGITS);
        if (in_a && in_b && in_a != in_b) {
            int order = *a == '0' || *b == '0' ? strncmp(a, b, MIN(in_a, in_b)) : 0;
            return order ? order : in_a < in_b ? -1 : 1;
        }
        if (*a != *b || !*a)
            return *a - *b;
    }
}

static int compare_files(gconstpointer a, gconstpointer b)
{
    const char *first = (*(const Item *const *)a)->file, *second = (*(const Item *const *)b)->file;
    return first && second ? compare_paths(first, second) : !first - !second;
}

static int compare_types(gconstpointer a, gconstpointer b)
{
    const char *first = (*(const Item *const *)a)->type, *second = (*(const Item *const *)b)->type;
    int order = (int)strlen(second ? second : "") - (int)strlen(first ? first : "");
    if (!order)
        order = g_strcmp0(first, second);
    return order ? order : compare_files(a, b);
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    gint64 first = (*(const Item *const *)a)->position;
    gint64 second = (*(const Item *const *)b)->position;
    return (first > second) - (first < second);
}

/*
 * From the longest name down, each GPU takes the longest type left that is part of its name,
 * whichever file that type was declared for. GPUs of unknown name choose last.
 */
static void give_types(const Reading *reading, GPtrArray *detected, GPtrArray *declared)
{
    g_ptr_array_sort(detected, compare_types);
    g_ptr_array_sort(declared, compare_types);
    GF_FOREACH (Item, gpu, detected) {
        GF_FOREACH (Item, item, declared) {
            if (item->is_taken || !item->type ||
                !(gpu->type ? strcasestr(gpu->type, item->type) != NULL
                            : reading->unknown_names_fit))
                continue;
            item->is_taken = TRUE;
            gf_replace(&gpu->type, g_strdup(item->type));
            break;
        }
    }
}

static Item *take_pair(const Reading *reading, const GPtrArray *detected, const Item *item)
{
    gboolean from_highest = gf_release_before(reading->release, PAIRS_FROM_LOWEST);
    for (guint i = 0; i < detected->len; i++) {
        Item *gpu = detected->pdata[from_highest ? detected->len - 1 - i : i];
        if (!gpu->is_taken && (!item->type || g_strcmp0(item->type, gpu->type) == 0) &&
            (!item->file || g_str_equal(item->file, gpu->file))) {
            gpu->is_taken = TRUE;
            return gpu;
        }
    }
    return NULL;
}

/* The GfSlots, by IDX. */
static GPtrArray *merge(const Reading *reading, const GPtrArray *listed, const GArray *wants)
{
    g_autoptr(GPtrArray) detected = list_detected(reading);
    g_autoptr(GPtrArray) declared = list_declared(listed, wants, detected->len);
    give_types(reading, detected, declared);
    g_ptr_array_sort(detected, compare_files);
    g_ptr_array_sort(declared, compare_files);

    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    GF_FOREACH (Item, item, declared) {
        Item *pair = take_pair(reading, detected, item);
        if (pair && item->file)
            pair->slot = item->slot;
        if (pair || item->file)
            g_ptr_array_add(kept, pair ? pair : item);
    }
    g_ptr_array_sort(kept, compare_files);
    if (!gf_release_before(reading->release, SORTS_BY_LINKS))
        g_ptr_array_sort(kept, compare_positions);

    GPtrArray *slots = g_ptr_array_new_with_free_func(g_free);
    GF_FOREACH (const Item, item, kept)
        gf_slots_add(slots, item->slot.record, item->slot.file, item->slot.gpu);
    return slots;
}

static guint count_slots(const GPtrArray *slots, const GfGpu *gpu)
{
    guint count = 0;
    GF_FOREACH (const GfSlot, slot, slots)
        count += slot->gpu == gpu;
    return count;
}

static gboolean agrees(const GPtrArray *slots, Reading reading, const GPtrArray *listed,
                       const GArray *wants)
{
    g_autoptr(GPtrArray) other = merge(&reading, listed, wants);
    return gf_slots_agree(slots, other);
}

/*
 * A node that runs jobs has as many GPUs as are declared. If that is all of them, names decide only
 * whether a gres.conf line finds its pair, and so has Links.
 */
static gboolean depends_on_names(const GPtrArray *slots, Reading reading, const GPtrArray *listed,
                                 const GArray *wants, gboolean has_spare)
{
    if (wants->len == 0 || (wants->len == 1 && !g_array_index(wants, GfWant, 0).type))
        return FALSE;
    if (has_spare || listed->len == 0)
        return has_spare;
    reading.unknown_names_fit = FALSE;
    return wants->len > 1 || !agrees(slots, reading, listed, wants);
}

/*
 * The controller refuses a node whose Links name more cards than it has GPUs. So if this one runs
 * jobs, slurmd does not see every card: a vendor's library may pass over built-in graphics.
 */
static gboolean some_card_is_hidden(const GPtrArray *slots, const GPtrArray *detected)
{
    gboolean any_was_picked = FALSE;
    GF_FOREACH (const GfSlot, slot, slots)
        any_was_picked |= !slot->record;
    GF_FOREACH (const Item, item, detected)
        if (!item->slot.gpu->parent && item->position != NO_LINKS && item->position >= slots->len)
            return any_was_picked;
    return FALSE;
}

static const char *find_guess(const GPtrArray *slots, Reading reading, const GPtrArray *listed,
                              const GArray *wants)
{
    g_autoptr(GPtrArray) detected = list_detected(&reading);
    gboolean lacks_name = FALSE, has_spare = FALSE;
    GF_FOREACH (const Item, item, detected) {
        const GfGpu *gpu = item->slot.gpu;
        guint count = count_slots(slots, gpu);
        if (count > 1)
            return "gres.conf and AutoDetect list one GPU twice";
        if (gpu->parent && gpu->mig_index == GF_UNKNOWN && item->position != NO_LINKS &&
            item->position > 0 && slots->len > 0)
            return "this Slurm numbers MIG instances in NVML's order, and NVML did not give it";
        if (count > 0 && slots->len > 1 && gf_gpu_is_built_in(gpu) &&
            gf_release_before(reading.release, ASKS_INTEL_FOR_BUS_ORDER))
            return "this Slurm leaves the place of the built-in GPU to Intel's library";
        lacks_name |= !item->type;
        has_spare |= count == 0;
    }
    if (some_card_is_hidden(slots, detected))
        return "slurm.conf declares fewer GPUs than there are cards, and which of them AutoDetect "
               "sees is not known; list the GPUs with File= and set AutoDetect=off";
    if (lacks_name && depends_on_names(slots, reading, listed, wants, has_spare))
        return "which GPU has which IDX depends on the names that AutoDetect gives them, which "
               "are not known; list the GPUs with File= and set AutoDetect=off";
    return NULL;
}

void gf_idx_detect(GfIdxMap *map, const GArray *wants, const GfMachine *machine, const char *method,
                   GfRelease release)
{
    g_autoptr(GPtrArray) listed = map->slots;
    Reading reading = {machine, method, release, TRUE};
    map->slots = merge(&reading, listed, wants);
    map->guess = find_guess(map->slots, reading, listed, wants);
    if (map->guess || release != GF_RELEASE_UNKNOWN)
        return;
    /* The oldest release on which gpufence runs. */
    reading.release = PAIRS_FROM_LOWEST;
    if (!agrees(map->slots, reading, listed, wants) ||
        find_guess(map->slots, reading, listed, wants))
        map->guess = "the order of the GPUs depends on slurmd's release, which is not known";
}
