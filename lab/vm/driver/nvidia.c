// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A stand-in for NVIDIA's driver. It binds QEMU's test devices, and shows of them what the real one
 * shows of GPUs: devices on major 195 that open, and an information file for each.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#define MAJOR_NUMBER 195
#define CONTROL_MINOR 255

/* By PCI order, as in the other lab: nvidia-smi's GPU 5 is /dev/nvidia7. */
static const unsigned long minors[] = {0, 1, 2, 3, 4, 7, 5, 6};
static unsigned int bound;
static struct proc_dir_entry *driver_folder, *gpus_folder;

static char *open_to_all(const struct device *device, umode_t *mode)
{
    if (mode)
        *mode = 0666;
    return NULL;
}

static const struct class gpu_class = {.name = "nvidia", .devnode = open_to_all};
static const struct file_operations operations = {.owner = THIS_MODULE};

static int show_information(struct seq_file *file, void *unused)
{
    struct pci_dev *gpu = file->private;
    unsigned long minor = (unsigned long)pci_get_drvdata(gpu);
    seq_printf(file, "Model: \t\t NVIDIA A100-SXM4-80GB\n");
    seq_printf(file, "GPU UUID: \t GPU-%08x-0000-0000-0000-000000000000\n", gpu->devfn);
    seq_printf(file, "Bus Location: \t %s\nDevice Minor: \t %lu\n", pci_name(gpu), minor);
    return 0;
}

static int add_gpu(struct pci_dev *gpu, const struct pci_device_id *id)
{
    if (bound == ARRAY_SIZE(minors))
        return -ENOSPC;
    unsigned long minor = minors[bound++];
    pci_set_drvdata(gpu, (void *)minor);
    proc_create_single_data("information", 0444, proc_mkdir(pci_name(gpu), gpus_folder),
                            show_information, gpu);
    return PTR_ERR_OR_ZERO(
        device_create(&gpu_class, NULL, MKDEV(MAJOR_NUMBER, minor), NULL, "nvidia%lu", minor));
}

static void remove_gpu(struct pci_dev *gpu)
{
    device_destroy(&gpu_class, MKDEV(MAJOR_NUMBER, (unsigned long)pci_get_drvdata(gpu)));
    remove_proc_subtree(pci_name(gpu), gpus_folder);
}

static const struct pci_device_id test_devices[] = {{PCI_DEVICE(0x1b36, 0x0005)}, {}};
static struct pci_driver driver = {
    .name = "nvidia", .id_table = test_devices, .probe = add_gpu, .remove = remove_gpu};

static int __init load(void)
{
    int failure = register_chrdev(MAJOR_NUMBER, "nvidia", &operations);
    if (failure || (failure = class_register(&gpu_class)))
        return failure;
    device_create(&gpu_class, NULL, MKDEV(MAJOR_NUMBER, CONTROL_MINOR), NULL, "nvidiactl");
    driver_folder = proc_mkdir("driver/nvidia", NULL);
    gpus_folder = proc_mkdir("gpus", driver_folder);
    return pci_register_driver(&driver);
}

static void __exit unload(void)
{
    pci_unregister_driver(&driver);
    proc_remove(driver_folder);
    device_destroy(&gpu_class, MKDEV(MAJOR_NUMBER, CONTROL_MINOR));
    class_unregister(&gpu_class);
    unregister_chrdev(MAJOR_NUMBER, "nvidia");
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Stand-in GPUs for the gpufence lab");
MODULE_LICENSE("GPL");
