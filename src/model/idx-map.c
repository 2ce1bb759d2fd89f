#include "model/idx-map.h"

#include "model/effective.h"
#include "model/gres.h"
#include "model/text.h"

#include <string.h>

/* GPUs of one type in slurm.conf that have no file yet. */
typedef struct {
    const char *type;
    gint64 count;
} Want;

gint64 gf_capability_minor(const char *file)
{
    return gf_text_number_between(file, "/dev/nvidia-caps/nvidia-cap", "");
}

gboolean gf_slot_is_mig(const GfSlot *slot)
{
    if (slot->record && slot->record->one_device)
        GF_FOREACH (const char, file, slot->record->files)
            if (gf_capability_minor(file) != GF_UNKNOWN)
                return TRUE;
    return gf_capability_minor(slot->file) != GF_UNKNOWN;
}

static const GfGpu *gpu_behind(const GfMachine *machine, const char *path)
{
    const GfDeviceFile *file = gf_machine_file(machine, path);
    return gf_machine_gpu(machine, file && file->device ? file->device : path);
}

static const GfGpu *find_slot_gpu(const GfMachine *machine, const GfSlot *slot)
{
    if (!slot->record->one_device)
        return gpu_behind(machine, slot->file);

    /* Sibling MIG instances share their other files, so the compute instance's decides. */
    gboolean is_mig = gf_slot_is_mig(slot);
    GF_FOREACH (const char, file, slot->record->files) {
        const GfGpu *gpu = gpu_behind(machine, file);
        if (gpu && (!is_mig || (gpu->parent && g_str_equal(gpu->device, file))))
            return gpu;
    }
    return NULL;
}

static GfSlot *add_slot(GPtrArray *slots, const GfGresRecord *record, const char *file)
{
    GfSlot *slot = g_new0(GfSlot, 1);
    slot->record = record;
    slot->file = file;
    g_ptr_array_add(slots, slot);
    return slot;
}

static void list_gres_conf(GfIdxMap *map, const GPtrArray *records, const GfMachine *machine)
{
    GF_FOREACH (const GfGresRecord, record, records) {
        if (g_strcmp0(record->name, "gpu") != 0)
            continue;
        map->listed += record->count;
        GF_FOREACH (const char, file, record->files) {
            GfSlot *slot = add_slot(map->dropped, record, file);
            slot->gpu = machine ? find_slot_gpu(machine, slot) : NULL;
            if (record->one_device)
                break;
        }
    }
}

static GArray *list_wants(const GPtrArray *declared)
{
    GArray *wants = g_array_new(FALSE, FALSE, sizeof(Want));
    GF_FOREACH (const GfGres, gres, declared) {
        if (!g_str_equal(gres->name, "gpu"))
            continue;
        guint i = 0;
        while (i < wants->len && g_strcmp0(g_array_index(wants, Want, i).type, gres->type) != 0)
            i++;
        if (i == wants->len)
            g_array_append_vals(wants, &(Want){gres->type, 0}, 1);
        g_array_index(wants, Want, i).count += gres->count;
    }
    return wants;
}

/* Moves the first slots of the wanted type from `dropped` to `slots`. */
static void take_listed(GfIdxMap *map, Want *want)
{
    gsize count;
    g_autofree GfSlot **listed = (GfSlot **)g_ptr_array_steal(map->dropped, &count);
    for (gsize i = 0; i < count; i++) {
        const char *type = listed[i]->record->type;
        gboolean taken =
            want->count > 0 && (!want->type || (type && g_ascii_strcasecmp(type, want->type) == 0));
        want->count -= taken;
        g_ptr_array_add(taken ? map->slots : map->dropped, listed[i]);
    }
}

gboolean gf_autodetect_is_missing(const GfMachine *machine, const char *method)
{
    const GfHost *host = machine ? machine->host : NULL;
    return host && host->plugin_dir && !g_str_equal(method, "full") &&
           !gf_strings_contain(host->gpu_plugins, method);
}

gboolean gf_autodetect_matches(const char *type, const GfGpu *gpu)
{
    /* Only a vendor's library knows some names. Slurm has it, so trust the type. */
    if (!type || !gpu->model)
        return TRUE;
    g_autofree char *name = g_strdelimit(g_strdup(gpu->model), " ", '_');
    return strcasestr(name, type) != NULL;
}

static gboolean is_detected(const char *method, const GfMachine *machine, const GfGpu *gpu)
{
    if (g_str_equal(method, "nvidia"))
        return gpu->vendor == GF_VENDOR_NVIDIA && !gpu->parent;
    if (gf_machine_is_split(machine, gpu))
        return FALSE;
    switch (gpu->vendor) {
    case GF_VENDOR_NVIDIA:
        return gf_text_list_has("nvml,full", method);
    case GF_VENDOR_AMD:
        return gf_text_list_has("rsmi,full", method);
    case GF_VENDOR_INTEL:
        return gf_text_list_has("oneapi,full", method);
    default:
        return FALSE;
    }
}

/* Slurm sorts on the File string, which for a MIG instance lists its GPU first. */
static int compare_files(const GfGpu *a, const GfGpu *b)
{
    int order = strverscmp(a->parent ? a->parent : a->device, b->parent ? b->parent : b->device);
    return order ? order : strverscmp(a->device, b->device);
}

static int compare_gpus_by_file(gconstpointer a, gconstpointer b)
{
    return compare_files(*(const GfGpu *const *)a, *(const GfGpu *const *)b);
}

static int compare_wants(gconstpointer a, gconstpointer b)
{
    const char *first = ((const Want *)a)->type, *second = ((const Want *)b)->type;
    return (int)strlen(second ? second : "") - (int)strlen(first ? first : "");
}

static void take_detected(GfIdxMap *map, GArray *wants, const GfMachine *machine,
                          gboolean from_highest)
{
    g_autoptr(GPtrArray) detected = g_ptr_array_new();
    GF_FOREACH (GfGpu, gpu, machine->gpus)
        if (is_detected(map->autodetect, machine, gpu))
            g_ptr_array_add(detected, gpu);
    g_ptr_array_sort(detected, compare_gpus_by_file);

    /* The longest type chooses first, so that "a100" does not take the GPUs of "a100_80gb". */
    g_array_sort(wants, compare_wants);
    for (guint w = 0; w < wants->len; w++) {
        Want *want = &g_array_index(wants, Want, w);
        for (guint i = 0; i < detected->len && want->count > 0; i++) {
            const GfGpu *gpu = detected->pdata[from_highest ? detected->len - 1 - i : i];
            if (gf_idx_map_find(map, gpu) == GF_UNKNOWN && gf_autodetect_matches(want->type, gpu)) {
                add_slot(map->slots, NULL, gpu->device)->gpu = gpu;
                want->count--;
            }
        }
    }
}

static int compare_slots_by_file(gconstpointer a, gconstpointer b)
{
    const GfSlot *first = *(const GfSlot *const *)a, *second = *(const GfSlot *const *)b;
    if (first->gpu && second->gpu)
        return compare_files(first->gpu, second->gpu);
    return strverscmp(first->file, second->file);
}

/* The vendors' libraries list whole GPUs by PCI address. All else keeps its order, behind them. */
static int compare_slots_by_bus(gconstpointer a, gconstpointer b)
{
    const GfGpu *first = (*(const GfSlot *const *)a)->gpu;
    const GfGpu *second = (*(const GfSlot *const *)b)->gpu;
    gboolean first_is_whole = first && first->pci && !first->parent;
    gboolean second_is_whole = second && second->pci && !second->parent;
    if (first_is_whole && second_is_whole)
        return strcmp(first->pci, second->pci);
    return second_is_whole - first_is_whole;
}

static void detect(GfIdxMap *map, GArray *wants, const GfMachine *machine, GfRelease release)
{
    gboolean is_old = gf_release_before(release, GF_RELEASE(21, 8, 0));
    take_detected(map, wants, machine, is_old);
    g_ptr_array_sort(map->slots, compare_slots_by_file);
    if (!is_old && !g_str_equal(map->autodetect, "nvidia"))
        g_ptr_array_sort(map->slots, compare_slots_by_bus);
}

GfIdxMap *gf_idx_map_new(const GfConfig *config, const GPtrArray *declared,
                         const GPtrArray *records, const GfMachine *machine)
{
    GfIdxMap *map = g_new0(GfIdxMap, 1);
    map->slots = g_ptr_array_new_with_free_func(g_free);
    map->dropped = g_ptr_array_new_with_free_func(g_free);
    map->declared = gf_gres_count(declared, "gpu");
    map->autodetect = gf_effective_autodetect(config, records);
    list_gres_conf(map, records, machine);
    /* With no plugin and no files the node cannot run at all; the map then shows the intent. */
    if (map->autodetect && map->listed > 0 && gf_autodetect_is_missing(machine, map->autodetect))
        map->autodetect = NULL;
    g_autoptr(GArray) wants = list_wants(declared);
    for (guint i = 0; i < wants->len; i++)
        take_listed(map, &g_array_index(wants, Want, i));
    if (map->autodetect && machine)
        detect(map, wants, machine, config->release);
    map->unfilled = map->declared - map->slots->len;
    return map;
}

void gf_idx_map_free(GfIdxMap *map)
{
    if (!map)
        return;
    g_ptr_array_unref(map->slots);
    g_ptr_array_unref(map->dropped);
    g_free(map);
}

gint64 gf_idx_map_find(const GfIdxMap *map, const GfGpu *gpu)
{
    for (guint idx = 0; idx < map->slots->len; idx++)
        if (((const GfSlot *)map->slots->pdata[idx])->gpu == gpu)
            return idx;
    return GF_UNKNOWN;
}
