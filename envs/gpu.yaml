name: leaklens-gpu
