#include "fence/survey.h"

#include "abi/fence.h"
#include "base/base.h"
#include "base/text.h"
#include "conf/hardware.h"
#include "conf/slurm/conf-reader.h"
#include "host/file.h"
#include "host/gpu/gpus.h"
#include "host/gpu/nvml.h"
#include "model/gres.h"
#include "model/node/node-view.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define NVML_PATIENCE_S 3

guint32 gf_card_file_number(const GfCardFile *card_file)
{
    guint64 number = gf_device_number("", card_file->path);
    if (!number)
        return card_file->number == GF_UNKNOWN ? 0 : (guint32)card_file->number;
    /* Nothing would work with those closed. */
    return major(number) == GF_MEMORY_DEVICES_MAJOR
               ? 0
               : major(number) << GF_DEVICE_MINOR_BITS | minor(number);
}

static void add_card_file(GPtrArray *gates, const char *folder, const char *name, gboolean is_drm)
{
    if (!name)
        return;
    GfCardFile *card_file = gf_record_append(gates, &gf_card_file_type);
    card_file->path = g_strconcat(folder, name, NULL);
    card_file->number = gf_card_file_number(card_file);
    card_file->is_drm = is_drm;
}

static GfCard *add_card(GPtrArray *cards, const GfGpu *gpu)
{
    GfCard *card = gf_record_append(cards, &gf_card_type);
    card->gpu = gf_record_copy(&gf_gpu_type, gpu);
    add_card_file(card->gates, "", gpu->device, FALSE);
    add_card_file(card->gates, "", gpu->instance_device, FALSE);
    add_card_file(card->gates, "", gpu->parent, FALSE);
    if (gpu->parent || !gpu->pci)
        return card;

    /* An AMD or Intel GPU computes through its primary node as well as through its render node. */
    gboolean is_nvidia = gpu->vendor == GF_VENDOR_NVIDIA;
    /* The partitions of one AMD card share its address, and each has a primary node of its own. */
    g_autofree char *render = g_path_get_basename(gpu->device);
    g_autoptr(GPtrArray) names = is_nvidia
                                     ? gf_root_list("", "/sys/bus/pci/devices/%s/drm", gpu->pci)
                                     : gf_root_list("", "/sys/class/drm/%s/device/drm", render);
    GF_FOREACH (const char, name, names)
        if (g_str_has_prefix(name, "card") || (is_nvidia && g_str_has_prefix(name, "renderD")))
            add_card_file(card->gates, "/dev/dri/", name, is_nvidia);
    return card;
}

/* Cheap, where reading each GPU's information takes the driver's lock. */
static char *read_driver_mark(void)
{
    g_autoptr(GPtrArray) names = gf_file_list("/proc/driver/nvidia/gpus");
    g_ptr_array_extend_and_steal(names, gf_file_list("/sys/class/drm"));
    g_ptr_array_extend_and_steal(names, gf_file_list("/dev/nvidia-caps"));
    g_ptr_array_extend_and_steal(names, gf_file_list(GF_KFD_NODES));
    struct stat devices = {0};
    (void)stat("/dev", &devices);
    g_ptr_array_add(
        names, g_strdup_printf("%ld.%ld", (long)devices.st_mtim.tv_sec, devices.st_mtim.tv_nsec));
    g_autofree char *joined = gf_strings_join(names, " ");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, joined, -1);
}

void gf_survey_machine(GfState *state)
{
    g_autofree char *mark = read_driver_mark();
    if (g_strcmp0(mark, state->driver_mark) == 0)
        return;
    gf_replace(&state->driver_mark, g_steal_pointer(&mark));
    state->changed = TRUE;

    g_autoptr(GfMachine) machine = gf_record_new(&gf_machine_type);
    gf_gpus_discover(machine, "");
    g_ptr_array_set_size(state->cards, 0);
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        add_card(state->cards, gpu);

    g_ptr_array_set_size(state->others, 0);
    g_autoptr(GPtrArray) names = gf_file_list("/sys/class/drm");
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_strconcat("/dev/dri/", name, NULL);
        if (g_str_has_prefix(name, "renderD") && !gf_machine_gpu(machine, path))
            add_card_file(state->others, "", path, FALSE);
    }
}

static const char *find_doubt(const GfNodeView *view)
{
    if (view->map_doubt)
        return view->map_doubt;
    if (!view->snapshot->config->files[GF_ROLE_SLURM].complete)
        return "a part of slurm.conf cannot be read";
    if (view->map->unfilled > 0)
        return "some of its GPUs have no device file; see gpufence check";
    if (view->map->guess)
        return view->map->guess;
    GF_FOREACH (const GfGres, gres, view->declared)
        if (gres->no_consume && g_str_equal(gres->name, "gpu"))
            return "its GPUs are no_consume, so Slurm gives none to any job in particular";
    GF_FOREACH (const GfGresRecord, record, view->records) {
        if (!record->name || g_str_equal(record->name, "gpu") || gf_gres_is_shared(record->name))
            continue;
        GF_FOREACH (const char, file, record->files)
            if (gf_machine_gpu(view->snapshot->machine, file))
                return "gres.conf gives out a GPU under another name than gpu";
    }
    return NULL;
}

static gboolean has_several_types(const GfNodeView *view)
{
    g_autoptr(GPtrArray) types = gf_strings_new();
    GF_FOREACH (const GfGres, gres, view->declared)
        if (gres->type && g_str_equal(gres->name, "gpu"))
            gf_strings_add_once(types, gres->type);
    return types->len > 1;
}

/* slurmd spreads a count evenly over a line's files, or over all GPUs. */
static gint64 count_shards(const GfNodeView *view, const GfGpu *gpu)
{
    gint64 declared = gf_gres_count(view->declared, "shard"), listed = 0, own = GF_UNKNOWN;
    gboolean has_files = FALSE;
    GF_FOREACH (const GfGresRecord, record, view->records) {
        if (g_strcmp0(record->name, "shard") != 0)
            continue;
        listed += record->count;
        has_files |= record->files->len > 0;
        if (record->files->len > 0 && gf_strings_contain(record->files, gpu->device))
            own = record->count / record->files->len;
    }
    gint64 gpus = view->map->slots->len;
    if (declared == 0 || (listed > 0 && listed != declared))
        return GF_UNKNOWN;
    if (has_files)
        return own;
    GF_FOREACH (const GfGres, gres, view->declared)
        if (gres->type && g_str_equal(gres->name, "shard") && has_several_types(view))
            return GF_UNKNOWN;
    return gpus > 0 && declared % gpus == 0 ? declared / gpus : GF_UNKNOWN;
}

static gint64 stamp_of(const char *path)
{
    g_autofree char *text = path ? gf_root_read("", "%s", path) : NULL;
    return text ? (gint64)g_str_hash(text) : GF_UNKNOWN;
}

static void add_dynamic_node(GfSnapshot *snapshot, const char *gres)
{
    snapshot->cluster = gf_record_new(&gf_cluster_type);
    GfNodeState *node = gf_record_append(snapshot->cluster->nodes, &gf_node_state_type);
    node->name = g_strdup(snapshot->machine->node);
    node->gres = g_strdup(gres);
}

GfGpuList *gf_survey_gpu_list(const char *conf, const char *node, const char *gres)
{
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(conf, NULL);
    gf_hardware_read(snapshot, node);
    if (gres)
        add_dynamic_node(snapshot, gres);
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    /* NVML is asked only if it may settle the numbers. If it is silent, they stay a guess. */
    if (view->map->guess) {
        gf_node_view_free(view);
        gf_nvml_annotate(snapshot->machine, NVML_PATIENCE_S, NULL);
        view = gf_node_view_new(snapshot, index);
    }

    GfGpuList *gpu_list = gf_record_new(&gf_gpu_list_type);
    gpu_list->node = g_strdup(view->name);
    gpu_list->doubt =
        g_strdup(view->gpus->len > 0 || view->map->declared > 0 ? find_doubt(view) : NULL);
    gpu_list->has_shares = gf_gres_count_shared(view->declared) > 0;
    const GfPair *prolog = gf_config_find(snapshot->config, GF_ROLE_SLURM, "PrologFlags");
    gpu_list->has_no_epilog = prolog && gf_text_list_has(prolog->value, "RunInJob");
    gpu_list->is_mixed = has_several_types(view);
    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        GfCard *card = add_card(gpu_list->cards, use->gpu);
        card->idx = use->idx;
        card->managed = use->managed;
        card->shards = count_shards(view, use->gpu);
    }
    if (snapshot->directory) {
        const GfSource *source = snapshot->config->files[GF_ROLE_SLURM].source;
        g_autofree char *folder = g_canonicalize_filename(snapshot->directory, NULL);
        gpu_list->conf = g_canonicalize_filename(source->path, folder);
        gpu_list->gres_conf = g_build_filename(folder, gf_role_names[GF_ROLE_GRES], NULL);
        gpu_list->gres_stamp = stamp_of(gpu_list->gres_conf);
    }
    return gpu_list;
}

gboolean gf_gpu_list_is_outdated(const GfGpuList *gpu_list)
{
    return stamp_of(gpu_list->gres_conf) != gpu_list->gres_stamp;
}
