#include "model/node/idx-map.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/node/idx-detected.h"

gboolean gf_gpu_is_built_in(const GfGpu *gpu)
{
    return gpu->vendor == GF_VENDOR_INTEL && g_strcmp0(gpu->pci, "0000:00:02.0") == 0;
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

GfSlot *gf_slots_add(GPtrArray *slots, const GfGresRecord *record, const char *file,
                     const GfGpu *gpu)
{
    GfSlot *slot = g_new(GfSlot, 1);
    *slot = (GfSlot){record, file, gpu};
    g_ptr_array_add(slots, slot);
    return slot;
}

gboolean gf_slots_agree(const GPtrArray *a, const GPtrArray *b)
{
    if (a->len != b->len)
        return FALSE;
    GF_FOREACH (const GfSlot, slot, a)
        if (slot->gpu != ((const GfSlot *)b->pdata[slot_index])->gpu)
            return FALSE;
    return TRUE;
}

static void list_gres_conf(GfIdxMap *map, const GPtrArray *records, const GfMachine *machine)
{
    GF_FOREACH (const GfGresRecord, record, records) {
        if (g_strcmp0(record->name, "gpu") != 0)
            continue;
        map->listed += record->count;
        GF_FOREACH (const char, file, record->files) {
            GfSlot *slot = gf_slots_add(map->dropped, record, file, NULL);
            slot->gpu = machine ? find_slot_gpu(machine, slot) : NULL;
            if (record->one_device)
                break;
        }
    }
}

static GArray *list_wants(const GPtrArray *declared)
{
    GArray *wants = g_array_new(FALSE, FALSE, sizeof(GfWant));
    GF_FOREACH (const GfGres, gres, declared) {
        if (!g_str_equal(gres->name, "gpu"))
            continue;
        guint i = 0;
        while (i < wants->len && g_strcmp0(g_array_index(wants, GfWant, i).type, gres->type) != 0)
            i++;
        if (i == wants->len)
            g_array_append_vals(wants, &(GfWant){gres->type, 0}, 1);
        g_array_index(wants, GfWant, i).count += gres->count;
    }
    return wants;
}

/* Moves the first slots of the wanted type from `dropped` to `slots`. */
static void take_listed(GfIdxMap *map, GfWant *want)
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

/* NULL where several slurmd share the machine, as each may have loaded another. */
static const char *find_loaded_plugin(const GfConfig *config, const GfMachine *machine)
{
    const GfNode *node = gf_config_node(config, machine->node);
    if (!machine->host || !machine->host->slurmd_gpu_plugin)
        return NULL;
    GF_FOREACH (const GfNode, other, config->nodes)
        if (node && other != node && g_str_equal(other->hostname, node->hostname))
            return NULL;
    return machine->host->slurmd_gpu_plugin;
}

/* The plugin that slurmd would use for an AutoDetect value, by what is installed. NULL for none. */
static const char *choose_plugin(const GfMachine *machine, const char *method)
{
    if (!g_str_equal(method, "full"))
        return gf_autodetect_is_missing(machine, method) ? NULL : method;
    static const char *const tried[] = {"nvml", "nvidia", "rsmi", "oneapi"};
    for (size_t i = 0; i < G_N_ELEMENTS(tried); i++)
        if (!gf_autodetect_is_missing(machine, tried[i]) && gf_idx_detects_any(machine, tried[i]))
            return tried[i];
    return NULL;
}

/* A slurmd may be older than its controller. */
static GfRelease find_release(const GfConfig *config, const GfMachine *machine)
{
    GfRelease own = gf_release_parse(machine->host ? machine->host->slurmd_release : NULL);
    return own != GF_RELEASE_UNKNOWN ? own : config->release;
}

/* Before 23.02.7, slurmd takes each file of such a GPU for a GPU when it lists the shards. */
static gboolean shards_may_be_askew(const GfIdxMap *map, const GPtrArray *declared,
                                    GfRelease release)
{
    if (gf_gres_count_shared(declared) == 0 || release >= GF_RELEASE(23, 2, 7))
        return FALSE;
    GF_FOREACH (const GfSlot, slot, map->slots)
        if (slot->record ? slot->record->one_device && slot->record->files->len > 1
                         : slot->gpu->parent != NULL)
            return TRUE;
    return FALSE;
}

/* `plugin` is NULL for none. */
static GfIdxMap *map_with(const char *plugin, const GfConfig *config, const GPtrArray *declared,
                          const GPtrArray *records, const GfMachine *machine)
{
    GfIdxMap *map = g_new0(GfIdxMap, 1);
    map->slots = g_ptr_array_new_with_free_func(g_free);
    map->dropped = g_ptr_array_new_with_free_func(g_free);
    map->declared = gf_gres_count(declared, "gpu");
    list_gres_conf(map, records, machine);
    g_autoptr(GArray) wants = list_wants(declared);
    for (guint i = 0; i < wants->len; i++)
        take_listed(map, &g_array_index(wants, GfWant, i));
    if (plugin)
        gf_idx_detect(map, wants, machine, plugin, find_release(config, machine));
    if (machine && shards_may_be_askew(map, declared, find_release(config, machine)))
        map->guess = "before Slurm 23.02.7, shards do not follow the numbers of GPUs that have "
                     "several files, as MIG instances have";
    map->unfilled = map->declared - map->slots->len;
    return map;
}

static gboolean lists_gpus(const GPtrArray *records)
{
    GF_FOREACH (const GfGresRecord, record, records)
        if (g_strcmp0(record->name, "gpu") == 0 && record->files->len > 0)
            return TRUE;
    return FALSE;
}

GfIdxMap *gf_idx_map_new(const GfConfig *config, const GPtrArray *declared,
                         const GPtrArray *records, const GfMachine *machine)
{
    const char *method = gf_effective_autodetect(config, records);
    if (!method || !machine) {
        GfIdxMap *map = map_with(NULL, config, declared, records, machine);
        map->autodetect = method;
        return map;
    }

    /* A slurmd that finds the plugin, but not the vendor's library, loads gpu/generic. */
    const char *loaded = find_loaded_plugin(config, machine);
    const char *plugin = loaded ? loaded : choose_plugin(machine, method);
    if (g_strcmp0(plugin, "generic") == 0)
        plugin = NULL;
    /* With no plugin and no files the node cannot run at all; the map then shows the intent. */
    if (!plugin && !lists_gpus(records))
        plugin = g_str_equal(method, "full") ? "nvml" : method;
    GfIdxMap *map = map_with(plugin, config, declared, records, machine);
    map->autodetect = plugin ? method : NULL;

    if (plugin && map->unfilled > 0)
        map->guess = "AutoDetect finds fewer GPUs than slurm.conf declares";
    /* NVML comes with the driver, but AMD's and Intel's libraries may not be on slurmd's path. */
    gboolean is_sure = loaded || (machine->host && machine->host->plugin_dir &&
                                  !gf_text_list_has("rsmi,oneapi", plugin ? plugin : ""));
    if (map->guess || is_sure)
        return map;
    const char *fallback =
        g_str_equal(method, "full") && gf_idx_detects_any(machine, "nvidia") ? "nvidia" : NULL;
    g_autoptr(GfIdxMap) without = map_with(fallback, config, declared, records, machine);
    if (without->unfilled == 0 && !gf_slots_agree(map->slots, without->slots))
        map->guess =
            "the order of the GPUs depends on whether AutoDetect works in slurmd, which is "
            "not known; set AutoDetect=off, or list the GPUs in order of PCI address";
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
